"""The Kalman filter of statsmodels, on whole readings and on one sensor at a time."""

from functools import partial

import numpy as np
from statsmodels.tsa.statespace import kalman_filter

from specialists import Array, Arrays, Calls


def variants(name: str, readings: Array, dynamics: Array, sensors: Array, drift: Array, jitter: Array) -> Calls:
    # By default it stops updating a covariance that has settled, which is another algorithm.
    model = kalman_filter.KalmanFilter(readings, len(drift), tolerance=0)
    identity = np.eye(len(drift))
    model["transition"], model["selection"], model["state_cov"] = dynamics, identity, np.diag(drift)
    model["design"], model["obs_cov"] = sensors, np.diag(jitter)
    model.initialize_known(0 * drift, identity)

    def score(method: int) -> Arrays:
        return [model.loglike(filter_method=method)]

    yield "statsmodels", partial(score, kalman_filter.FILTER_CONVENTIONAL)
    yield "statsmodels+univariate", partial(score, kalman_filter.FILTER_UNIVARIATE)
