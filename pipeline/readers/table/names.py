"""These are the usual names of columns, compared without case, spaces or punctuation."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import chain

_STEMS = "sentence sent s question q query text string seq 问题 问句 句子 文本 語句 语句 問題"
_ENDS = (("1", "2"), ("a", "b"), ("一", "二"), ("one", "two"), ("left", "right"))
_QUESTIONS = (
    "question questions query q prompt input 问题 问句 提问 问 問題 标准问 标准问题 用户问题"
)
_ANSWERS = "answer answers a reply response output sentence passage 答案 回答 回复 答 回覆 标准答案"

QUESTIONS, ANSWERS = _QUESTIONS.split(), _ANSWERS.split()
SENTENCE_ENDS = (*"?？؟.。!！",)
ENTAILMENT = ("premise", "hypothesis")
PAIRS = [
    *((stem + first, stem + second) for stem in _STEMS.split() for first, second in _ENDS),
    ("left", "right"),
    ENTAILMENT,
    ("标准问", "相似问"),
    ("标准问题", "相似问题"),
    *((question, answer) for question in QUESTIONS for answer in ANSWERS),
]
"""The likelier pairs of names come first."""
_LABELS = """
    label labels goldlabel isduplicate duplicate ismatch match issimilar similar same issame
    iscorrect correct isright relevant relevance isbest target class y
    entailmentjudgment entailmentlabel 标签 標籤 标注 是否相似 是否匹配 是否相同 是否正确 是否重复
"""
LABELS = _LABELS.split()
_SCORES = """
    score scores similarity similarityscore sim relatedness relatednessscore relevancescore grade
    分数 得分 评分 相似度 相关度
"""
SCORES = _SCORES.split()
_EXTRAS = re.compile(
    r"(\w?|question|answer|pair|doc|document|sentence|text|row|user|query|item|corpus|passage)id[12ab]?"
    r"|.*(编号|序号)[12]?|index|idx|no|number|category|topic|domain|genre|split|source|date"
    r"|notes?|comments?|类别|分类|类型|来源|日期|备注"
)


@lru_cache(1024)
def key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def is_extra(name_key: str) -> bool:
    """Says whether a column is one that only a flag makes a text or the label."""
    return bool(_EXTRAS.fullmatch(name_key))


def name_a_pair(keys: Collection[str]) -> bool:
    return any(first in keys and second in keys for first, second in PAIRS)


def could_be_a_name(cell: str) -> bool:
    return len(cell) <= 100 and not cell.endswith(SENTENCE_ENDS)


def _keys(words: str) -> list[str]:
    return list(dict.fromkeys(map(key, words.split())))


_ASKING = """
    question questions query queries q pregunta preguntas frage fragen domanda domande pergunta
    perguntas vraag vragen fråga spørsmål spørgsmål kysymys pytanie pytania otázka kérdés întrebare
    soru sorular вопрос вопросы питання ερώτηση سؤال السؤال سوال שאלה प्रश्न सवाल প্রশ্ন คำถาม câuhỏi
    pertanyaan soalan swali 質問 질문 问题 问句 提问 问 問題 问法 标准问 标准问题 标准问法 標準問
    標準問題 主问题 用户问题 知识标题
"""
_ANSWERING = """
    answer answers a reply response responses ans respuesta respuestas antwort antworten réponse
    réponses reponse risposta risposte resposta respostas antwoord svar vastaus odpowiedź odpověď
    válasz răspuns cevap yanıt ответ ответы відповідь απάντηση جواب الجواب إجابة الإجابة پاسخ תשובה
    उत्तर जवाब উত্তর คำตอบ trảlời câutrảlời jawaban jawapan jibu 回答 答え 답변 답 答案 回复 答 回覆
    标准答案 標準答案 答案内容 回复内容 默认答案 机器人回答
"""
_WHOSE = "(customer|user|visitor|standard|main|faq|the|our|accepted|official|bot)?"
ASKING = re.compile(f"{_WHOSE}({'|'.join(_keys(_ASKING))})(text|title|body)?[0-9]*")
ANSWERING = re.compile(f"{_WHOSE}({'|'.join(_keys(_ANSWERING))})(text|body|html|content)?")
WORDINGS = re.compile(
    "((扩展|擴展|拓展|相似|类似|同义|其他)[问問](题|題|法|句)?|问法).{0,20}"
    "|((similar|alternative|alternate|extended|other|alt)(question|wording|phrasing)s?"
    "|(question)?(variant|variation|paraphrase|alternative)s?|wordings?|phrasings)[0-9]*"
)
UTTERED = _keys(
    "utterance utterances patterns pattern examples example trainingphrases phrases usersays "
    "text texts sentence sentences message prompt input instruction 文本 句子"
)
OF_A_LIST = [*UTTERED, *_keys("passage document content output unanswerable out_of_scope oos 内容")]
TITLES = ["title", "name", "subject"]
BODIES = ["body", "content", "output", "completion", "solution"]
"""Articles have these names in place of a question and an answer. The likelier come first."""
INTENTS = _keys("intent intents intentname intentlabel 意图 意图名称 意圖 tag")
SPELT_OUT = ["labeltext", "labelname"]
CLASSES = [
    *SPELT_OUT,
    *INTENTS,
    *_keys("category categories label labels class topic 类别 分类 标签 類別"),
    *_keys("intent_id answer_id faq_id"),
]
"""A column of intents may have any of these names. The likelier come first."""
OUT_OF_SCOPE = {
    *_keys("oos out_of_scope out_of_domain NO_NODES_DETECTED nlu_fallback no_intent unanswerable"),
    key("Default Fallback Intent"),
}
_OF_SHAPES = """
    text texts pair anchor pos positive neg negative sent0 hard_neg 正例 负例 query_id corpus_id
    context body title patterns utterance utterances example message 文本 句子
"""
OF_A_HEADER = {*chain(*PAIRS), *LABELS, *SCORES, *CLASSES, *_keys(_OF_SHAPES)}
"""A row with two of these names is a header."""


def is_of_a_faq(name_key: str) -> bool:
    return any(kind.fullmatch(name_key) for kind in (ASKING, ANSWERING, WORDINGS))
