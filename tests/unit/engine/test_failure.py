from pforge.engine.protocol.outcomes import Failure

TEST, LIBRARY, SOURCE = ("test_shop.py", 4), ("render.py", 9), ("shop.py", 2)


def test_an_error_is_the_same_if_a_library_hides_its_last_frame():
    observed = Failure("KeyError", "'size'", [TEST, LIBRARY])
    assert Failure("KeyError", "'size'", [TEST, LIBRARY, SOURCE]).is_like(observed)
    assert not Failure("KeyError", "'price'", [TEST, LIBRARY, SOURCE]).is_like(observed)


def test_a_check_that_compares_other_values_is_another_failure():
    observed = Failure("AssertionError", "", [TEST], ["1", "2"])
    assert not Failure("AssertionError", "", [TEST], ["3", "2"]).is_like(observed)
