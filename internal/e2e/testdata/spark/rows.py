"""Reads every value of every table in some exports, and prints how many rows each table has."""

import os
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for export in sys.argv[1:]:
    for table in sorted(os.listdir(export)):
        print(f"{export}/{table}", len(spark.read.parquet(f"{export}/{table}").collect()))
spark.stop()
