"""Parameters and measurements that several models share."""

from typing import Annotated, Literal

from annotated_types import Ge

from sweep.models.protocol import Parameter, Series, mean_of

BETA = Parameter(Annotated[float, Ge(0)], long_name="inverse temperature β", units="1/energy")
ACCEPTANCE = Parameter(Literal["metropolis", "barker"], "metropolis", "acceptance rule")

ACCEPTED = {"accepted": Series("fraction of moves accepted", "1", "float32")}
ACCEPTANCE_RATE = {"acceptance_rate": mean_of("accepted", "acceptance rate", "1")}
