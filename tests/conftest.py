"""WAVETILE_TEST_NATIVE names a module to test in place of the installed one: see cuda/host."""

import importlib.util
import os
import sys

if path := os.environ.get("WAVETILE_TEST_NATIVE"):
    spec = importlib.util.spec_from_file_location("wavetile._native", path)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
