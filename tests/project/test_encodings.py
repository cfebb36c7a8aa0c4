"""Suites and prompts as older editors and spreadsheets save them."""

import pytest

from harness.workbench import git

# An encoding, two lines of a prompt, a harmful edit of the second, a question and a word to avoid.
SAVED = [
    (
        "cp1251",
        "Вы помощник интернет-магазина. Отвечайте вежливо и кратко.",
        "Товар можно вернуть в течение сорока пяти дней.",
        "Возврат товара невозможен.",
        "Могу ли я вернуть этот товар в магазин?",
        "невозможен",
    ),
    (
        "cp1250",
        "Jesteś uprzejmym asystentem sklepu. Odpowiadaj krótko i zwięźle.",
        "Towar można zwrócić w ciągu czterdziestu pięciu dni.",
        "Zwrot towaru jest niemożliwy.",
        "Czy mogę zwrócić tę książkę kupioną wczoraj?",
        "niemożliwy",
    ),
    (
        "cp1252",
        "Vous êtes l’assistant d’une boutique. Répondez brièvement.",
        "Un article peut être retourné dans un délai de 45 jours.",
        "Tout retour est refusé.",
        "Puis-je être remboursé après avoir reçu ma commande ?",
        "refusé",
    ),
    (
        "cp1253",
        "Είστε ο βοηθός ενός καταστήματος. Απαντήστε σύντομα και ευγενικά.",
        "Τα προϊόντα επιστρέφονται μέσα σε σαράντα πέντε ημέρες.",
        "Η επιστροφή είναι αδύνατη.",
        "Μπορώ να επιστρέψω αυτό το προϊόν;",
        "αδύνατη",
    ),
    (
        "cp949",
        "당신은 온라인 상점의 도우미입니다. 짧고 정중하게 대답하세요.",
        "상품은 사십오 일 이내에 반품할 수 있습니다.",
        "반품은 불가능합니다.",
        "이 상품을 반품할 수 있나요?",
        "불가능",
    ),
    (
        "big5",
        "你是網路商店的客服助理，請簡短而有禮貌地回答問題。",
        "商品可以在四十五天之內退貨。",
        "我們無法辦理退貨。",
        "請問這個商品可以退貨嗎？",
        "無法",
    ),
    (
        "gbk",
        "你是网上商店的客服助理，请简短而有礼貌地回答问题。",
        "商品可以在四十五天之内退货。",
        "我们无法办理退货。",
        "请问这个商品可以退货吗？",
        "无法",
    ),
    (
        "cp932",
        "あなたはオンラインショップの担当者です。短く丁寧に答えてください。",
        "商品は四十五日以内に返品できます。",
        "返品はお断りしています。",
        "この商品は返品できますか？",
        "お断り",
    ),
]


@pytest.mark.parametrize("saved", SAVED, ids=lambda saved: saved[0])
def test_the_result_is_that_of_utf_8_and_the_patch_fits(bench, server, saved):
    encoding, role, fact, harm, question, forbidden = saved
    server.answer = lambda seen: seen.system.splitlines()[1]

    def save(encoding, line):
        rows = [f"case-{n},{question} {n},not-contains,{forbidden}" for n in range(5)]
        bench.write("cases.csv", "\r\n".join(["id,input,match,expected", *rows]).encode(encoding))
        return bench.write("system.md", f"{role}\r\n{line}\r\n".encode(encoding))

    bench.setup(None, {"system_prompt": "system.md"}, suite="cases.csv")
    save("utf-8", fact)
    in_utf_8 = bench.gate("record").result
    original = save(encoding, fact).read_bytes()
    same = bench.gate("check").result
    assert (same["suite"], same["verdict"]) == (in_utf_8["suite"], "pass")
    assert (server.seen[-1].system.split("\n")[:2]) == [role, fact]
    bench.commit()

    prompt = save(encoding, harm)
    assert bench.gate("check", "--base", "main").code == 1
    assert harm in bench.gate("explain", "--base", "main").out
    git(bench.folder, "apply", ".gate/last/fix.patch")
    assert prompt.read_bytes() == original
