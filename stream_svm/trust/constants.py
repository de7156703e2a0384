"""Every number that trust is tuned by, with its reason. `docs/method.md` gives the method.

Kernels compile these in. Those that shape a stored array are part of the stored format.
"""

import numpy as np

# Beliefs (`chain`). The lie rates are closest where careless turns into lying; ½ is a guesser.
RATES = np.array([0, 0.06, 0.13, 0.27, 0.38, 0.5, 0.75, 1], np.float32)
# Most teachers are honest, but few are perfect, so a few mistakes must cost little.
PRIOR = np.array([0.55, 0.2, 0.13, 0.02, 0.02, 0.03, 0.02, 0.03], np.float32)
# The chance at each label that a teacher changes, for its weight and for its name. A weight can be
# given back at no cost, so it moves twenty times as readily. One who changes mostly turns bad.
REDRAWN = np.outer([2e-4, 1e-5], [0.3, 0.1, 0.1, 0.05, 0.05, 0.15, 0.1, 0.15]).astype(np.float32)
# A tolerance says above which rate a teacher lies, and how sure a naming must be. STRICT is for
# promoters and a camp that lost, who lie seldom but to a purpose. UNEVEN is for teachers with
# topics of their own, of which some are hard; LENIENT for topics that the judges would miss.
# TASTE is for searchers, who lose weight as others do, but are named only if they are BUSY too.
ORDINARY, STRICT, UNEVEN, LENIENT, TASTE = range(5)
LYING = (np.array([[0.2], [0.05], [0.33], [0.45], [0.2]]) < RATES).astype(np.float32)
NAME_ABOVE = np.array([0.99, 0.99, 0.999, 0.999, 0.999])
CLEAR_BELOW = 0.5  # far from NAME_ABOVE, so that an alert does not flap
GOOD_BELOW = 0.03  # a suspicion well under the prior's, which takes evidence
TRUST_STRETCH, TRUST_CUT = 1.1, 0.02  # so that near certainty is a weight of exactly 1 or 0
# Judges who contradict too many trusted labels may be the ones to blame. A reversed truth shows
# within the short span, and an unrelated one as a slide towards chance over the long one.
DISSENT_SPANS = 32, 128
MOST_DISSENT = 0.55  # worse than chance
DISSENT_PER_SKILL = 0.4  # over the long span, better judges are allowed less

# In a crowd, votes show the mix of lie rates, and naming starts from that. It may differ from PRIOR
# by this factor, which is too little to name anyone without evidence of its own.
MOST_TILT = 20
# In a poor crowd the few good teachers set the standard. So nobody there is named whose accuracy
# is so much of the way from chance to the median's, and at least so far above chance.
ORDINARY_SHARE, ORDINARY_LEAD = 0.5, 0.06

# Judges (`judges`, `sample`).
LEAST_TEACHERS = 3  # of two who disagree, either may be the liar
MOST_OF_A_CLASS = 20_000  # labels to train on, of two classes: judges need only be good
ENOUGH_OF_A_SIDE = 1000  # labels. With more classes each side of a plane gets fewer, down to this
LEAST_VISITS, MOST_PASSES = 5000, 3  # one pass over a few labels teaches too little
LEARNING_RATE = 0.4  # AdaGrad's, for rows of norm 1
DAMPING = 0.005  # keeps a feature's first small gradient from being a full step
LEAST_HONESTY = 0.02  # so that judges can find their way back when nobody is trusted
REGULAR = 10  # labels that it takes to show a pace

# Evidence (`calibration`, `inference`).
BINS = 32  # of a judge's score: fine enough to rank by, and coarse enough to fill
BINNED_SPREADS = 6  # mean deviations that the bins cover, which leaves few scores outside
BLANK_LABELS = 20  # that show no difference, so that a thin bin proves nothing
BLANK_EVEN_SHARE = 0.2  # of those is spread evenly, since an empty bin has no share of its own
FLOOR = 0.03  # no score makes a label more than about thirty times likelier wrong than right
CERTAIN = 4.0  # standard errors. Tests are repeated at every review, so two would often pass
MOST_ROUNDS = 4  # of weighing and retraining: the next review goes on from there
SETTLED = 0.03  # the share of all honesty that may move in the last round
COHORT = 100  # newcomers who share a prior: enough to show a mix, and few enough to show a wave
MOST_COHORTS = 50  # bounds the time
PRIOR_MEMBERS = 5.0  # are added to each cohort, so that a small one stays near PRIOR
PRIOR_ROUNDS = 20  # of EM, after which a mix of eight rates barely moves
HABIT = 1.5  # standard errors. It only chooses a cohort, so a false alarm is cheap
CLEAR_DOUBT = 0.6  # a label is shown as evidence only if it is likelier wrong than right

# Votes on items (`consensus`, `crowd`). The priors were chosen on nine public crowds.
CROWDED = 0.5  # the share of labels with another's vote on their item, from which it is a crowd
VOTE_ROUNDS = 6  # of EM. More let teachers who err together pass for the truth
ROW_VOTES = 5.0  # are added to each row of a teacher's confusion matrix, at its overall accuracy
ACCURACY_VOTES = 4.0  # are added to that accuracy, at the crowd's
CLASS_ITEMS = 2.0  # are added to each class, or among a few items one class would take them all
FIRST_PULL = 1.5  # log-odds that a vote is worth before anyone's accuracy is known: 82% right
KINDS, KIND_ROUNDS = 8, 40  # of item within a class. They take long to come apart
KIND_VOTES = 8.0  # right ones, are added to a teacher's votes on each kind, and one of each wrong
KINDS_FROM = 150  # votes by the typical vote's teacher, for each cell of a confusion matrix
MOST_KIND_CELLS = 20_000_000  # votes times kinds times classes, which bounds the time
# Votes on one item are correlated even given its class. Most of that passes for the class itself,
# so the true correlation is taken to be a least one, plus so many times what shows.
LEAST_SHARED, HIDDEN_SHARED = 0.1, 5
MISLEADING = 0.01  # the share of items on which votes say nothing, however many agree
KNOWN_LABELS, KNOWN_ACCURACY = 20, 0.85  # are added to the trusted labels with a known answer
LEAST_KNOWN_ACCURACY = 0.65  # if the trusted do worse than this, they are not the measure
CONFUSED_LABELS, CONFUSED_BEYOND = 3, 2.5  # the least, and standard errors above the crowd's count

# Clicks (`clicks`, `keenness`).
MOST_RARE, LEAST_RECALL = 1 / 3, 0.25  # a class below both is one that the hinge would give up on
LEVELS, LEVEL_STEP = (
    9,
    0.7,
)  # of keenness, in log-odds: 1/16 to 16 times the usual odds
KEENNESS_LABELS = 10  # at the usual rate, which a teacher's own must outweigh
# Each level has its BINS, and so have labels whose item has other votes, from VOTED on. Two bins
# from KNOWN are for the sides of a known answer. Two more hold labels that say nothing of a lie
# rate: such as a repeat on one item, and a click on an item that the teacher's ring pushes.
VOTED, KNOWN = LEVELS * BINS, (LEVELS + 1) * BINS
SILENT, PUSHED, ALL_BINS = range(KNOWN + 2, KNOWN + 5)
EVERYTHING, LEAST_SHOWN = 0.95, 40  # whoever clicks this share of so many results chooses nothing
# One real searcher in ten ignores what others like, and so looks just like a bot. Only a name for
# one with this many times a typical trusted one's clicks is worth the doubt.
BUSY = 4
POOLED = 0.25  # of all pairs of teacher and item: such a teacher is many people, who may repeat

# Rings (`rings`). Evidence is in nats.
RING_RATE = 0.9  # at which members click their items. Lower, and shared tastes would pass for it
SLOPPY_RATE = 0.65  # once a ring is proved, those who click so often are in it too
LEAST_RING = 5  # accounts. The budget on each item holds fewer in check
LEAST_PUSHES = 8  # clicks on an item by all of them. A handful may have followed one link once
PAGE = 20  # items. More than these cannot be one page that was passed around
LEAST_REPEATS = 3  # clicks on a single item. Fans come back once or twice
MEMBER_SHARE = 0.3  # of the median member's evidence, which passers-by fall short of
LEAST_BACKERS = 3  # members must click an item, lest private favourites add up to a ring
SHARED_TASTE = 3.0  # so much evidence may be no more than that, as with a film and its sequel
RING_MARGIN = 10.0  # beyond the cost of naming the members and the items
OUTSIDER_LABELS = 4  # at the wider rate, which outsiders' own must outweigh
MOST_SEEDS, MOST_RINGS, RING_ROUNDS, SEED_WORK = 12, 100, 6, 50_000_000  # these bound the time

# Rival hypotheses (`hypothesis`). The gain in accuracy that each must show follows its harm.
LEAST_OF_A_CLASS = 10  # votes, below which accuracy means nothing
CAMP_GAIN = 0.005  # colluders agree with the truth on half their labels, so this gain is small
TOPIC_GAIN = 0.01
SWAP_GAIN = CHANGE_GAIN = 0.02  # these clear every name
CHANGE_GAIN_AMONG_STRANGERS = 0.2  # newcomers have earned no trust, and are cheap to make

# A change of truth (`change`).
LEAST_ROWS = 50  # on either side, to train judges on
SURGE_EXCESS = 0.02  # an error rate so far above the mean is drift, which learning follows anyway
LEAST_SURGE = 10  # mistakes, since the normal approximation fails where they are rare
CHANGE_DELAY = 20  # rows. Erring late loses a few labels; erring early blames people for old truth
PASSING_CROWD = 50  # teachers on either side, lest a chance run of liars pass for a change
MOST_STAYED = 0.1  # the share of labels by earlier teachers, below which the crowd is passing

# The first teachers' majority (`majority`, `votes`).
FIRST_TEACHERS, FIRST_ROWS = 100, 1000  # the start lasts until both have come, to be a fair sample
MOST_RUNS_EACH = 1.5  # teachers with fewer runs of labels than this are taking turns
CLEAR_LEAD = 3  # standard errors of the votes
CLEAR_LEAD_BY_HEADS = 1.8  # lower, or a crowd of ten could never be clear
DECIDED_AFTER = 4000  # labels. Before, only the busiest teachers have voted

# Groups of teachers (`groups`, `profiles`).
PLAIN_AFTER = 1000  # labels. Until it is plain who sees what, a specialist looks like a liar
SOME_LIARS = 0.05  # of the votes: more than chance would distrust among specialists
PROFILED_TEACHERS, PROFILED_LABELS, PROFILE_WIDTH = 256, 20_000, 1024  # bound the time
LEAST_PROFILED = 10  # labels, or a teacher's two halves are only noise
TOPIC_DISTANCE = 0.004  # squared, from the mean row of norm 1. Rows dealt at random give about 0
MOST_HAVE_TOPICS = 0.8  # by chance half would
CONTRAST_ROUNDS = 12  # of power iteration: a camp's direction stands far above the next
OWN_NOISE = 0.7  # of a teacher's own variance is taken out. All of it would make the rounds swing

# Promoted features (`promotion`).
FEW_BACKERS = 25  # teachers. More than so many are a crowd, whatever is usual
BACKER_GROUPS = 64  # in which teachers are counted: plenty to tell few from many
NARROWER = 2.0  # times than the usual feature, since in a small crowd every feature is narrow
LEAST_PAIRS = 8  # of a backer's own labels, below which narrowness is chance
LEAST_PULL = 0.15  # log-odds: a weaker feature overrules nothing
ONE_SIDED = 0.4  # of the way from the base rate to all agreeing. Promoters do not argue
MOST_SURVEYED, MOST_USUAL = 5000, 100  # features; these bound the time
SURVEYED_ROWS, ENOUGH_SIGHTINGS = 10_000, 100  # a feature that is common in a sample needs no more
PUSHED_SHARE, LEAST_PUSHED = 0.1, 5  # of a teacher's labels: more than meeting a feature by chance
