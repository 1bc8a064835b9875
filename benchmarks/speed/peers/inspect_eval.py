"""The evaluation as an Inspect AI task, with no display and no images in its log."""

import tempfile

from asking import IN_FLIGHT, ROWS, URL, data_url
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import match


def sample(row):
    content = [ContentImage(image=data_url(row["image"])), ContentText(text=row["question"])]
    return Sample([ChatMessageUser(content=content)], target=row["answer"], id=row["id"])


[log] = eval(
    Task([sample(row) for row in ROWS], scorer=match()),
    model="openai-api/openai/scripted",
    model_base_url=URL,
    max_connections=IN_FLIGHT,
    log_dir=tempfile.mkdtemp(),
    log_images=False,
    display="none",
)
assert log.status == "success", log.error
print(log.results.scores[0].metrics["accuracy"].value)
