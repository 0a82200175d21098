from benchmarks import nist


def test_certified_parameters_are_reached(data_dir):
    fits = list(nist.fits(data_dir))
    missed = {fit.name for fit in fits if not nist.digits(nist.by_balmer(fit), fit) >= nist.DIGITS}
    assert len(fits) == 54
    # From these far starts a step may cross a pole, or two like terms may change places.
    assert missed <= {"MGH10 start1", "MGH17 start1"}


def test_as_templates_they_need_no_starting_values(data_dir):
    outcomes = [nist.as_template(*model, seed=0) for model in nist.models(data_dir)]
    assert len(outcomes) == 27
    assert sum(map(all, outcomes)) >= 25
