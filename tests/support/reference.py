"""The rules once more, slow and obvious, sharing no code with the package."""

import itertools

import numpy as np


def outcome(winners, players):
    share = len(winners) / (players - len(winners))
    return [1.0 if seat in winners else -share for seat in range(players)]


def is_otrio_win(slots):
    """Whether three (size, row, column) slots win."""
    sizes, rows, cols = zip(*sorted(slots, key=lambda slot: slot[1:]), strict=True)

    def is_steady(values):
        return values[1] - values[0] == values[2] - values[1]

    if len(set(zip(rows, cols, strict=True))) == 1:
        return True
    return is_steady(rows) and is_steady(cols) and is_steady(sizes)


def otrio_slot(action):
    return action // 9, action % 9 // 3, action % 3


class ReferenceOtrio:
    def __init__(self, options, first_player):
        self.players, self.ban_center = options.num_players, options.ban_center
        if options.teams:
            self.order = [(0, 0), (1, 1), (2, 0), (3, 1)]
        elif options.colors_per_player == 2:
            self.order = [(0, 0), (1, 1), (0, 2), (1, 3)]
        else:
            self.order = [(seat, seat) for seat in range(self.players)]
        self.colors = len({color for _, color in self.order})
        self.turn, self.owner, self.over = first_player, {}, False
        self.returns = self.scores = [0] * self.players

    @property
    def mover(self):
        return self.order[self.turn][0]

    def rings(self, color):
        return [otrio_slot(action) for action, owner in self.owner.items() if owner == color]

    def supply(self, color, size):
        return 3 - sum(ring[0] == size for ring in self.rings(color))

    def is_free(self, action):
        return action not in self.owner and not (self.ban_center and action == 13)

    def legal(self):
        color = self.order[self.turn][1]
        return [a for a in range(27) if self.is_free(a) and self.supply(color, a // 9)]

    def apply(self, action):
        color = self.order[self.turn][1]
        self.owner[action] = color
        if any(is_otrio_win(trio) for trio in itertools.combinations(self.rings(color), 3)):
            self.over = True
            self.returns = outcome({seat for seat, c in self.order if c == color}, self.players)
            return
        for _ in self.order:
            self.turn = (self.turn + 1) % len(self.order)
            if self.legal():
                return
        self.over = True

    def observation(self, seat):
        colors = [(seat + place) % self.colors for place in range(self.colors)]
        slots = [range(9 * size, 9 * size + 9) for size in range(3)]
        planes = [[self.owner.get(a) == color for a in size] for color in colors for size in slots]
        planes += [[self.supply(color, size)] * 9 for color in colors for size in range(3)]
        planes += [[self.is_free(a) for a in size] for size in slots]
        turns = [(seat + place) % len(self.order) for place in range(len(self.order))]
        planes += [[turn == self.turn and not self.over] * 9 for turn in turns]
        return np.array(planes).T.reshape(3, 3, -1)


class ReferenceOso:
    def __init__(self, options, first_player):
        self.options = options
        self.squares = list(itertools.product(range(options.rows), range(options.cols)))
        self.directions = [(0, 1), (1, 0), (1, 1), (1, -1)][: 4 if options.diagonals else 2]
        self.words = list(itertools.product(self.directions, self.squares))
        self.mover, self.over, self.circling = first_player, False, False
        self.letters, self.scores, self.open, self.fresh = {}, [0, 0], set(), set()

    @property
    def returns(self):
        lead = self.scores[0] - self.scores[1]
        value = lead if self.options.reward == "points" else np.sign(lead) * self.over
        return [value, -value]

    def complete_words(self):
        return {
            ((down, right), (row, col))
            for (down, right), (row, col) in self.words
            if [self.letters.get((row + k * down, col + k * right)) for k in (-1, 0, 1)]
            == list("OSO")
        }

    def moves(self):
        """Everything that has an action number, in that order."""
        letters = [("write", move) for move in itertools.product("OS", self.squares)]
        claims = [("circle", word) for word in self.words] + [("pass", None)]
        return letters + claims * (self.options.claims == "manual")

    def legal(self):
        def is_legal(kind, what):
            if kind == "write":
                return not self.circling and what[1] not in self.letters
            return what in self.open if kind == "circle" else self.circling

        return [action for action, move in enumerate(self.moves()) if is_legal(*move)]

    def apply(self, action):
        kind, what = self.moves()[action]
        if kind == "write":
            self.write(*what)
        elif kind == "circle":
            self.circle(what)
        else:
            self.end_turn()

    def write(self, letter, square):
        before = self.complete_words()
        self.letters[square] = letter
        completed = self.complete_words() - before
        if not completed:
            self.end_turn()
        elif self.options.claims == "manual":
            self.open |= completed
            self.fresh, self.circling = completed, True
        else:
            self.scores[self.mover] += len(completed)
            self.over = self.options.first_word_wins or self.is_full()

    def circle(self, word):
        self.open.remove(word)
        self.scores[self.mover] += 1
        if self.is_full():
            if not self.open:
                self.end_turn()
        elif word in self.fresh:
            self.fresh, self.circling = set(), False

    def end_turn(self):
        self.fresh, self.circling = set(), False
        self.mover, self.over = 1 - self.mover, self.is_full()

    def is_full(self):
        return len(self.letters) == len(self.squares)

    def observation(self, seat):
        def planes(square):
            values = [self.letters.get(square) == letter for letter in ("O", "S", None)]
            values += [seat == self.mover and not self.over]
            values += [self.scores[seat] - self.scores[1 - seat], 0]
            if self.options.claims == "manual":
                values += [self.circling]
                for words in (self.open, self.open & self.fresh):
                    values += [(direction, square) in words for direction in self.directions]
            return values

        grid = np.array([planes(square) for square in self.squares])
        return grid.reshape(self.options.rows, self.options.cols, -1)


def reference_for(game, first_player=0):
    return {"otrio": ReferenceOtrio, "oso": ReferenceOso}[game.name](game.options, first_player)
