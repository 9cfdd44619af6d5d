# Real MPI on the machine that runs Hopmark.
title: This machine
launcher: mpirun
