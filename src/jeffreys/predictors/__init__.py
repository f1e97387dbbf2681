"""Predictors: what turns a batch of parameter sets and some points into a theory's values."""

from jeffreys.predictors.base import Curve, ErrorField, Prediction, Predictor
from jeffreys.predictors.calling import BatchedFunction, Caller
from jeffreys.predictors.choosing import as_predictor
from jeffreys.predictors.formula import FormulaPredictor, bind_formula, resolve_setting
from jeffreys.predictors.function import FunctionPredictor

__all__ = [
    "BatchedFunction",
    "Caller",
    "Curve",
    "ErrorField",
    "FormulaPredictor",
    "FunctionPredictor",
    "Prediction",
    "Predictor",
    "as_predictor",
    "bind_formula",
    "resolve_setting",
]
