package main

import "fmt"

// cases are what bench/callcost.c prints.
var cases = []string{"null_send", "same_exchange", "varied_exchange"}

// calls measures the cost of one call. Noise only ever adds time, so the best of the runs counts.
func (b bench) calls() {
	const rounds = 15
	fmt.Println("Added ns per call, and its ratio to what baseline.c adds. Targets: C 0.6; Fortran 0.1 more than C.")
	fmt.Printf("%-8s %-16s %8s %12s %12s\n", "MPI", "case", "baseline", "C", "Fortran")
	for _, mpi := range []string{"openmpi", "mpich"} {
		job := func(program ...string) []string { return append([]string{"mpirun." + mpi, "-n", "1"}, program...) }
		c, fortran := b.compile("mpicc."+mpi, "bench/callcost.c"), b.compile("mpifort."+mpi, "bench/callcost.F90")
		baseline := b.compile("mpicc."+mpi, "bench/baseline.c", "-shared", "-fPIC")
		var bareC, underBaseline, oursC, bareFortran, oursFortran best
		for range rounds {
			bareC.add(b.run(job(c)...))
			underBaseline.add(b.run(job("env", "LD_PRELOAD="+baseline, c)...))
			oursC.add(b.profile(job(c)))
			bareFortran.add(b.run(job(fortran)...))
			oursFortran.add(b.profile(job(fortran)))
		}
		for _, name := range cases {
			base, addedC, addedFortran := underBaseline[name]-bareC[name], oursC[name]-bareC[name], oursFortran[name]-bareFortran[name]
			fmt.Printf("%-8s %-16s %8.1f %6.1f %4.2fx %6.1f %4.2fx  %s, %s\n", mpi, name, base, addedC, addedC/base,
				addedFortran, addedFortran/base, verdict(addedC/base <= 0.6), verdict((addedFortran-addedC)/base <= 0.1))
		}
		deep := b.profile(job(c), "--depth", "3")["null_send"] - bareC["null_send"]
		fmt.Printf("%-8s %-16s %8s %6.0f %4.0fx with --depth 3\n", mpi, "null_send", "", deep, deep/(underBaseline["null_send"]-bareC["null_send"]))
	}
}

// best keeps the lowest of each value.
type best map[string]float64

func (b *best) add(values map[string]float64) {
	for name, earlier := range *b {
		values[name] = min(values[name], earlier)
	}
	*b = values
}
