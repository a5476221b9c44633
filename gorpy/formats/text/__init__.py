"""Tables as text: .gor, .tsv, .csv, .bed and .vcf, plain or gzipped."""
