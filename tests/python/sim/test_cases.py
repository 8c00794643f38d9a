"""The cases that `--test` makes, and how it reads a golden file. Nothing here is compiled."""

import re

import ml_dtypes
import numpy as np
import pytest

import wavetile as wt
from wavetile._sim.definition import (
    DYNAMIC,
    OPTIONAL,
    REQUIRED,
    Attribute,
    Definition,
    Parameter,
)
from wavetile._standards import judge
from wavetile._workbench import values
from wavetile._workbench.cases import Plan
from wavetile._workbench.golden import Golden

FLOAT, HALF, INT8, INT4, NZ = 0, 1, 2, 29, 29


def parameter(name, types=(FLOAT, HALF), option=REQUIRED, any_type=False, formats=(), like=""):
    return Parameter(name, option, [*types], any_type, [*formats], False, False, False, like, "")


def definition(inputs=None, outputs=None, attributes=()):
    inputs, outputs = inputs or [parameter("x"), parameter("y")], outputs or [parameter("z")]
    return Definition("Sum", inputs, outputs, [*attributes], True, True, True, "", "")


def plan(defined=None, shapes=None, ranges=None, attributes=None):
    return Plan(defined or definition(), Golden.load(np.add, shapes, ranges, attributes))


@pytest.mark.parametrize(("types", "item_size"), [("float32", 4), ("float16", 2)])
def test_each_type_gets_the_shapes_that_find_mistakes(types, item_size):
    cases = [case for case in plan().cases if case.types == types]
    shapes = {case.tensors["x"][0] for case in cases}
    assert {(), (0,), (3, 0, 5)} <= shapes
    assert max(map(len, shapes)) == 8
    for size in (32 // item_size, 256 // item_size, 1024, 4096, 16384):
        assert {(size - 1,), (size,), (size + 1,)} <= shapes
    assert max(map(np.prod, shapes)) * item_size > 48 * 192 * 1024
    assert sum(case.is_special for case in cases) == 1


def test_combinations_are_all_tested_or_said_not_to_be():
    x = parameter("x", [HALF, HALF, INT4, HALF], formats=[NZ, 2, 2, 2])
    made = plan(definition([x], [parameter("z", [HALF, HALF, HALF, FLOAT])]))
    combinations = {case.types: case.signature.combination for case in made.cases}
    assert combinations == {"float16": 1, "float16 -> float32": 3}
    assert made.left_out == [
        "type 29 -> float16 is not tested, since NumPy lacks such a type",
        "float16 is tested in only one of its formats",
    ]


def test_a_list_of_types_goes_with_every_combination():
    inputs = [parameter("x", any_type=True), parameter("y", [INT8])]
    made = plan(definition(inputs, [parameter("z", [], like="x")]))
    assert {case.types for case in made.cases} == {
        "float32, int8 -> float32",
        "float16, int8 -> float16",
    }


def test_optional_inputs_are_left_out_each_alone_and_all_together():
    optional = [parameter(name, option=OPTIONAL) for name in "ab"]
    cases = plan(definition([parameter("x", option=DYNAMIC), *optional])).cases
    counts = {tuple(map(len, case.tensors.values())) for case in cases}
    assert counts == {(2, 1, 1), (2, 0, 1), (2, 1, 0), (2, 0, 0)}


def test_a_case_keeps_its_values_when_others_are_added():
    alone, among = plan(shapes=[(9,)]).cases[0], plan(shapes=[(2,), (9,)]).cases[1]
    x, y = alone.inputs(definition(), {})
    np.testing.assert_array_equal(among.inputs(definition(), {}), [x, y])
    assert (x != y).all()


def test_each_shape_is_run_with_each_setting_unless_it_has_its_own():
    defined = definition(attributes=[Attribute("axis", True, "Int", 0)])
    own = {"x": (2,), "y": np.arange(2), "axis": 7}
    cases = plan(defined, [(3,), own], None, [{"axis": 0}, {"axis": 1}]).cases[:3]
    assert [(case.shapes, case.settings) for case in cases] == [
        ("[3]", "axis=0"),
        ("[3]", "axis=1"),
        ("[2]", "axis=7"),
    ]
    np.testing.assert_array_equal(cases[2].inputs(defined, {})[1], np.float32([0, 1]), strict=True)
    with pytest.raises(wt.ArgumentError, match="the attribute axis has no default"):
        plan(defined)
    with pytest.raises(wt.ArgumentError, match="axis is 'last'; it must be a whole number"):
        plan(defined, attributes=[{"axis": "last"}])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"shapes": []}, "it must be a list of one or more shapes"),
        ({"shapes": (3, 5)}, "SHAPES gives the inputs 3; it must be a shape"),
        ({"shapes": [(3, -1)]}, "it must be a shape"),
        ({"shapes": [{"x": (3,)}]}, "lacks the input y"),
        ({"shapes": [{"w": (3,)}]}, "SHAPES names 'w'; Sum has x, y"),
        ({"ranges": (0, 1)}, "where there must be a dict"),
        ({"ranges": {"x": (1, 0)}}, "it must be (lowest, highest)"),
        ({"ranges": {"x": (0, np.nan)}}, "it must be (lowest, highest)"),
        ({"ranges": {"x": (1e5, 1e6)}}, "in which there is no float16"),
        ({"attributes": [{"alpha": 1}]}, "ATTRIBUTES names 'alpha'; Sum has none"),
    ],
)
def test_a_bad_setting_is_explained(setting, message):
    with pytest.raises(wt.ArgumentError, match=re.escape(message)):
        plan(**setting)


@pytest.mark.parametrize("is_special", [False, True])
@pytest.mark.parametrize(
    "wanted", [(-1, 1), (0.1, 7.3), (0, np.inf), (-np.inf, 3), (20, np.inf), (-1e300, 1e300)]
)
@pytest.mark.parametrize("dtype", ["f4", "f2", ml_dtypes.bfloat16, "i1", "u1", "i8", "u8"])
def test_values_stay_in_their_range(dtype, wanted, is_special):
    drawn = values.draw(np.random.default_rng(0), (40, 50), np.dtype(dtype), wanted, is_special)
    assert (drawn.shape, drawn.dtype) == ((40, 50), dtype)
    wide = drawn.astype(np.float64)
    assert wanted[0] <= wide.min() < wide.max() <= wanted[1]
    assert is_special or np.isfinite(wide).all()


def test_special_values_have_the_ends_and_their_neighbours():
    def special(wanted):
        return values.draw(np.random.default_rng(0), (999,), np.dtype("f2"), wanted, True)

    assert {-1, -1 + 2**-11, 0, 2**-14, 1 - 2**-11, 1} <= set(special((-1, 1)).tolist())
    assert {"nan", "inf", "-inf", "-0.0"} <= set(map(str, special(values.WHOLE_RANGE).tolist()))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def golden(x, y:", "loading it raised SyntaxError"),
        ("\nimport sys; sys.exit(0)", "golden.py:2: loading it raised SystemExit"),
        ("def gold(x, y): pass", "must define a function golden"),
        ("def golden(x, y):\n  return x[9]", "golden.py:2: for case 1, golden raised IndexError"),
        ("def golden(x): pass", "takes 1 positional argument but 2 were given"),
        ("def golden(x, y): pass", "golden gives None for the output z"),
        ("def golden(x, y): return x, y", "must return z, which is 1 in all, but for case 1"),
    ],
)
def test_a_bad_golden_file_is_explained(source, message, tmp_path):
    (path := tmp_path / "golden.py").write_text(source)
    with pytest.raises(wt.ArgumentError, match=re.escape(message)):
        Golden.load(path).outputs(definition(), np.ones((2, 3), "f"), {}, "case 1")


def test_golden_gets_copies_in_float64_and_attributes_as_the_kernel_does():
    def golden(x, index, alpha):
        assert (x.dtype, index.dtype, alpha) == (np.float64, np.int8, float(np.float32(0.1)))
        index += 1
        return x

    attributes = Attribute("alpha", False, "Float", 0), Attribute("unused", False, "Int", 3)
    inputs = np.ones(2, ml_dtypes.bfloat16), np.zeros(2, np.int8)
    Golden.load(golden).outputs(definition(attributes=attributes), inputs, {"alpha": 0.1}, "")
    assert not inputs[1].any()


def test_an_attribute_that_has_only_its_default_is_named():
    defined = definition(attributes=[Attribute(name, False, "Int", 3) for name in ("axis", "k")])
    (sentence,) = plan(defined, attributes=[{"k": 1}]).left_out
    assert sentence.startswith("only the default of axis is tested")


def test_a_function_brings_the_settings_of_its_golden_file():
    exec("RANGES = {'x': (0, 1)}\ndef golden(x): pass\ndef other(x): pass", names := {})
    assert Golden.load(names["golden"]).ranges == {"x": (0, 1)}
    assert Golden.load(names["other"]).ranges is None


@pytest.mark.parametrize(
    ("actual", "exact", "passes"),
    [
        (np.float16([np.inf]), [1e6], True),
        (np.float16([np.inf]), [6e4], False),
        (np.float16([65504]), [np.inf], False),
        (np.float32([np.nan]), [1.0], False),
        (np.int64([2**60]), np.int64([2**60 + 1]), False),
        (np.complex64([1 + 2j]), [1 + 2.000001j], True),
        (np.complex64([1 + 2j]), [1 + 3j], False),
        (np.float64([1]), [1 + 1e-12], True),
    ],
)
def test_the_standards_cover_every_type(actual, exact, passes):
    assert judge(actual, np.asarray(exact)).passes == passes
