"""Whether a text gives away a problem's answer."""

from spatial_memory.answers.leaks import figures, phrases
from spatial_memory.answers.wording import plain, sentences
from spatial_memory.values import Prediction, Problem, Region


def reveals(text: str, problem: Problem, prediction: Prediction | None) -> bool:
    """`prediction` is the attempt that the text is about, for saying how it was wrong can also tell the answer."""
    return any(_reveals(sentence, problem, prediction) for sentence in sentences(plain(text)))


def _reveals(sentence: str, problem: Problem, prediction: Prediction | None) -> bool:
    if isinstance(problem.answer, Region):
        return figures.gives_coordinates(sentence)
    match problem.query.kind:
        case "choice":
            return phrases.gives_option(sentence, problem, prediction)
        case "yes_no":
            return phrases.gives_verdict(sentence, problem.query.text)
        case "text":
            return phrases.gives_text(sentence, problem, prediction)
    return figures.gives_number(sentence, problem, prediction)
