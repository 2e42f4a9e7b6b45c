"""Runs Relax functions. Each operator's meaning is in its row, under `operators/families`."""

from irdsl.dialects.relax.nodes import ExternFunc, Function
from irdsl.interpreter import FUNCTIONS

from .frame import call_extern, call_function

FUNCTIONS.add({Function: call_function, ExternFunc: call_extern})
