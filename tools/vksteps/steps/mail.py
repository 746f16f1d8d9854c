"""A step as a file to download and apply."""

import re

from vksteps.diff.patches import diff_files, unified
from vksteps.steps import Step


def mail(step: Step) -> str:
    """The step as a message that `git am` takes."""
    return (
        "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\n"
        "From: vksteps <vksteps@localhost>\n"
        f"Subject: [PATCH] {step.title}\n"
        "Content-Type: text/plain; charset=UTF-8\n"
        f"\nChapter {step.chapter.slug}, step {step.number}.\n---\n"
        + unified(diff_files(step.before, step.after))
    )


def mail_name(step: Step) -> str:
    """The patch's file name, such as 0001-create-the-instance.patch."""
    words = re.findall(r"[a-z0-9]+", step.title.lower())
    return "-".join([f"{step.number:04}", *words]) + ".patch"
