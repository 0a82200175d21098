"""The density calculus of Gong et al. (2022): what selection and mutation do to a population.

Fitness is an error throughout, so lower is better.
"""

from .classes import FunctionClass, function_classes
from .coupled import Mutation, coupled_model
from .density import Density
from .fitness import Mixture, fitness_density
from .mutation import best_width, cmo, doubling, mean_after_cmo
from .plots import plot_density, plot_forecast
from .population import Trajectory, forecast, observe, simulate_tournaments
from .proposals import Gaussian, Proposal, Uniform
from .selection import best_share, half_life, ranked_shares, tournament, worst_share

__all__ = [
    "Density",
    "FunctionClass",
    "Gaussian",
    "Mixture",
    "Mutation",
    "Proposal",
    "Trajectory",
    "Uniform",
    "best_share",
    "best_width",
    "cmo",
    "coupled_model",
    "doubling",
    "fitness_density",
    "forecast",
    "function_classes",
    "half_life",
    "mean_after_cmo",
    "observe",
    "plot_density",
    "plot_forecast",
    "ranked_shares",
    "simulate_tournaments",
    "tournament",
    "worst_share",
]
