from gorpy.kernels.bases import Bases as Bases
