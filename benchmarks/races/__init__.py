"""Time to the same accuracy, lineal against the fastest of its peers.

What is raced:  data -> problem -> catalogue, with the peers' solvers in lineups
Who runs it:    packages installs; worker calls a module of entrants, which starts the clock
Who judges it:  lane drives a worker, measure calibrates and times, heat remembers, standings prints

To profile lineal on a race, from this folder's parent:

    from races.catalogue import RACES
    from races.entrants.lineal import fit
    from races.heat import Heat

    problem = Heat(RACES["logistic"]).problem()
    fit(problem)
"""
