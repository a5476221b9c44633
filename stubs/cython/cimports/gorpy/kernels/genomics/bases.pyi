from gorpy.kernels.genomics.bases import Bases as Bases
