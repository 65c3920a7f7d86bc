"""A signature covers what its signer saw, and stays true."""

from frame.audit.verification import verify
from tests.always import product
from tests.always.declaring import Move, always, event, opening
from tests.always.facts import rows


@opening
def no_page_is_open(walk):
    walk.page, walk.signed_unseen = None, []


@event(lambda walk: 0 if walk.page else 10)
def someone_opens_a_signing_page_and_is_called_away(walk):
    name, step = walk.chance.choice(
        [
            (name, step)
            for name, step in walk.steps
            if step.signs and walk.weights.get((name, step.name), 0) > 1
        ]
    )
    user = walk.someone(lambda user: user.has_role(*step.roles))
    for record in rows(name).reverse()[:3]:
        if product.is_offered(step, record, user):
            open_page(walk, Move(name, step, record, user))
            break


def open_page(walk, move):
    walk.page = move, product.revision(move.record), move.record.signed_content()


@event(lambda walk: 5 if walk.page else 0)
def they_come_back_and_sign(walk):
    (move, revision, shown), walk.page = walk.page, None
    move.record.refresh_from_db()
    has_changed = move.record.signed_content() != shown
    if walk.make(move, seen=revision):
        walk.signed_unseen += [move.record] * has_changed
    elif has_changed:
        walk.reached.add("a stale page that was refused")


@always
def nothing_is_signed_that_changed_after_its_page_was_opened(walk):
    assert not walk.signed_unseen, walk.signed_unseen


@always(every=20)
def the_trail_and_every_signature_verify(walk):
    assert not (problems := verify()), problems
