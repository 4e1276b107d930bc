"""The function profile, traffic matrix and late-sender time of a run, from its Parquet tables.

    rankscope export --to parquet -o tables
    spark-submit examples/spark_profile.py tables

docs/parquet.md describes the tables, and docs/parallel.md says how these figures compare with rankscope's own.
"""

import argparse
import json

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def function_profile(calls: DataFrame) -> DataFrame:
    sums = [F.sum(column).alias(column) for column in ("calls", "time_ns", "bytes_sent", "bytes_received")]
    return calls.groupBy("name").agg(*sums).orderBy(F.desc("time_ns"), "name")


def traffic_matrix(messages: DataFrame) -> DataFrame:
    return (
        messages.where("counted")
        .groupBy(F.col("sender").alias("from"), F.col("receiver").alias("to"))
        .agg(F.count("*").alias("count"), F.sum("bytes_sent").alias("bytes"))
        .orderBy(F.desc("bytes"), "from", "to")
    )


def late_sender_time(calls: DataFrame, messages: DataFrame) -> DataFrame:
    """A call that ends receives waits from its start until the last of their sends begins. A test never waits."""
    call = ["rank", "thread", "start_ns", "end_ns"]
    receives = messages.where(F.col("status").isin("matched", "doubtful")).select(
        F.col("receiver").alias("rank"),
        F.col("receive_thread").alias("thread"),
        F.col("receive_wait_start_ns").alias("start_ns"),
        F.col("receive_end_ns").alias("end_ns"),
        "send_start_ns",
    )
    tests = calls.where(F.col("name").startswith("MPI_Test")).select(*call)
    waits = (
        receives.where("send_start_ns > start_ns AND end_ns IS NOT NULL")
        .join(tests, call, "left_anti")
        .groupBy(*call)
        .agg((F.least(F.max("send_start_ns"), F.col("end_ns")) - F.col("start_ns")).alias("time_ns"))
    )
    return waits.agg(F.lit("late_sender").alias("name"), F.coalesce(F.sum("time_ns"), F.lit(0)).alias("time_ns"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Sum up a run from its Parquet tables.")
    parser.add_argument("tables", help="the folder that `rankscope export --to parquet` wrote")
    tables: str = parser.parse_args().tables

    spark = SparkSession.builder.appName("rankscope profile").getOrCreate()
    calls, messages = spark.read.parquet(f"{tables}/calls"), spark.read.parquet(f"{tables}/messages")
    results = {
        "functions": function_profile(calls),
        "messages": traffic_matrix(messages),
        "patterns": late_sender_time(calls, messages),
    }
    print(json.dumps({key: [row.asDict() for row in rows.collect()] for key, rows in results.items()}, indent=2))
    spark.stop()


if __name__ == "__main__":
    main()
