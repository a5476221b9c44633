"""BED and its kin: bedGraph, narrowPeak and broadPeak."""
