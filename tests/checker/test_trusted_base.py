"""What a proof may rest on."""

from tests.checker.trusted_base import closure, lines_by_folder


def test_a_proof_rests_only_on_the_checker_and_on_what_states_the_problem():
    folders = {folder.split("/")[0] for folder in lines_by_folder(closure("checker/separation/infimum.py"))}
    assert folders == {"checker", "atoms", "modelling", "operators", "data"}
