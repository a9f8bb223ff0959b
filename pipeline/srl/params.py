from pipeline.compute.params import DeviceName, Precision
from pipeline.core.params import NONE, Params


class RoleParams(Params):
    path: str = NONE
    device: DeviceName = "auto"
    precision: Precision = "auto"
