"""The density calculus of Gong et al. (2022): what selection and mutation do to a population.

Fitness is an error throughout, so lower is better.
"""

from balmer.theory.classes import FunctionClass, function_classes
from balmer.theory.coupled import Mutation, coupled_model
from balmer.theory.density import Density
from balmer.theory.fitness import Mixture, fitness_density
from balmer.theory.mutation import best_width, cmo, doubling, mean_after_cmo
from balmer.theory.plots import plot_density, plot_forecast
from balmer.theory.population import Trajectory, forecast, observe, simulate_tournaments
from balmer.theory.proposals import Gaussian, Proposal, Uniform
from balmer.theory.selection import best_share, half_life, ranked_shares, tournament, worst_share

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
