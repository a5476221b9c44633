"""The GMQL engine. A script becomes a plan of datasets; running it gives samples, whose regions are GOR streams."""
