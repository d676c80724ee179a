from concurrent.futures import ThreadPoolExecutor

PATIENCE = 60  # seconds


def test_a_search_waits_for_the_engine_that_has_collected_the_tests_and_other_work_does_not(workspace):
    tree = workspace.request.tree

    def lease(collecting):
        with workspace.engine(tree, collecting=collecting) as engine:
            return engine

    with ThreadPoolExecutor(1) as beside, workspace.engine(tree) as early:
        early.note_warm(tree)
        (late := lease(0)).note_warm(tree)
        search = beside.submit(lease, PATIENCE)
        assert (lease(0), lease(0.2), search.done()) == (late, late, False)

    assert search.result() is early
