"""Circuits: netlists, their genomes, their simulators, and the way to an FPGA."""
