"""The constants that the operators take."""

import enum

DALIDataType = enum.Enum("DALIDataType", "UINT8 FLOAT16 FLOAT")
DALIImageType = enum.Enum("DALIImageType", "RGB BGR GRAY YCbCr")
DALIInterpType = enum.Enum(
    "DALIInterpType",
    "INTERP_NN INTERP_LINEAR INTERP_CUBIC INTERP_LANCZOS3 INTERP_TRIANGULAR INTERP_GAUSSIAN",
)

UINT8, FLOAT16, FLOAT = DALIDataType
RGB, BGR, GRAY, YCbCr = DALIImageType
(
    INTERP_NN,
    INTERP_LINEAR,
    INTERP_CUBIC,
    INTERP_LANCZOS3,
    INTERP_TRIANGULAR,
    INTERP_GAUSSIAN,
) = DALIInterpType
