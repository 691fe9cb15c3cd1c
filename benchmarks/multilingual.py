"""A small data set in Spanish, German and Chinese. A model wrote and labelled it, so read its figures as a hint.

Each of three users makes the same 12 statements in their own language, among 36 other messages, and then makes one
request that depends on each. The requests avoid the statements' key words. The same requests also come in
English. With 48 turns a user, ten results drawn at random have a recall of 21%.
"""

from datetime import UTC, datetime, timedelta
from random import Random

from memstream.evaluation.dataset import Dataset, Question
from memstream.memory.input.turns import Turn

START = datetime(2025, 1, 1, tzinfo=UTC)
LANGUAGES = ("es", "de", "zh")

# In the order of LANGUAGES.
STATEMENTS = [
    ("Soy alérgica a los cacahuetes.", "Ich bin gegen Erdnüsse allergisch.", "我对花生过敏。"),
    ("Me da pánico subir a un avión.", "Ich habe große Angst vor dem Fliegen.", "我特别害怕坐飞机。"),
    ("Tengo un labrador de tres años.", "Ich habe einen dreijährigen Labrador.", "我养了一只三岁的拉布拉多。"),
    ("Soy enfermera en un hospital.", "Ich bin Krankenschwester in einer Klinik.", "我在医院当护士。"),
    ("Toco el violín desde pequeña.", "Ich spiele seit meiner Kindheit Geige.", "我从小就拉小提琴。"),
    ("Me duele la rodilla al correr.", "Beim Joggen tut mir das Knie weh.", "我一跑步膝盖就疼。"),
    ("Dejé el alcohol hace dos años.", "Ich habe vor zwei Jahren mit dem Alkohol aufgehört.", "我两年前就戒酒了。"),
    ("Mi hija cumple seis años en mayo.", "Meine Tochter wird im Mai sechs.", "我女儿五月就满六岁了。"),
    ("No soporto el cine de terror.", "Horrorstreifen kann ich nicht ausstehen.", "我受不了恐怖片。"),
    ("Estoy pagando muchas deudas.", "Ich zahle gerade hohe Schulden ab.", "我正在还一大笔债。"),
    ("Sufro de insomnio casi siempre.", "Ich leide fast immer an Schlaflosigkeit.", "我几乎总是失眠。"),
    ("Cultivo tomates en el balcón.", "Auf dem Balkon ziehe ich Tomaten.", "我在阳台上种西红柿。"),
]

# One for each statement, in the order of LANGUAGES and then in English.
REQUESTS = [
    (
        "¿Qué alimentos debo evitar?",
        "Welche Lebensmittel sollte ich meiden?",
        "哪些食物不能吃？",
        "Which foods should I avoid?",
    ),
    (
        "¿Reservo un vuelo o voy en tren?",
        "Soll ich das Flugzeug oder die Bahn nehmen?",
        "订航班还是订高铁？",
        "Should I book a flight or a train?",
    ),
    (
        "¿Qué pienso le compro al perro?",
        "Welches Futter braucht mein Hund?",
        "该买哪种狗粮？",
        "What should I feed my dog?",
    ),
    ("¿Cuál es mi profesión?", "Was mache ich beruflich?", "我的职业是什么？", "What do I do for a living?"),
    (
        "¿Qué instrumento musical domino?",
        "Welches Musikinstrument beherrsche ich?",
        "我会什么乐器？",
        "Which instrument can I play?",
    ),
    (
        "¿Qué deporte no daña las articulaciones?",
        "Welcher Sport schont die Gelenke?",
        "什么运动不伤关节？",
        "Which sport is easy on the joints?",
    ),
    (
        "¿Pido vino o cerveza?",
        "Soll ich Wein oder Bier bestellen?",
        "点香槟还是威士忌？",
        "Should I order wine or beer?",
    ),
    (
        "Busco un regalo para mi niña.",
        "Ich suche ein Geschenk für mein Kind.",
        "给孩子买什么生日礼物？",
        "I need a gift for my child.",
    ),
    ("Recomiéndame una película.", "Empfiehl mir einen Film.", "推荐一部电影吧。", "Recommend a movie."),
    (
        "¿Debería pedir otro préstamo?",
        "Sollte ich noch einen Kredit aufnehmen?",
        "该不该再申请贷款？",
        "Should I take out another loan?",
    ),
    (
        "¿Cómo puedo dormir mejor?",
        "Wie komme ich nachts besser zur Ruhe?",
        "晚上怎样才能睡得好？",
        "How can I rest better at night?",
    ),
    (
        "¿Qué abono necesitan mis plantas?",
        "Welchen Dünger braucht mein Gemüse?",
        "蔬菜该用什么肥料？",
        "Which fertilizer do my vegetables need?",
    ),
]

DISTRACTORS = [
    ("Hoy ha llovido toda la mañana.", "Heute hat es den ganzen Morgen geregnet.", "今天下了一上午的雨。"),
    ("Mi portátil tarda en arrancar.", "Mein Laptop startet sehr langsam.", "我的笔记本开机很慢。"),
    ("He pintado el pasillo de azul.", "Ich habe den Flur blau gestrichen.", "我把走廊刷成了蓝色。"),
    ("¿Cuál es la capital de Australia?", "Was ist die Hauptstadt von Australien?", "澳大利亚的首都是什么？"),
    ("He perdido el paraguas otra vez.", "Ich habe schon wieder meinen Schirm verloren.", "我又把伞弄丢了。"),
    ("Mi vecino se muda en otoño.", "Mein Nachbar zieht im Herbst um.", "我的邻居秋天要搬家。"),
    ("¿Cómo ordeno una lista en Python?", "Wie sortiere ich eine Liste in Python?", "怎样用Python给列表排序？"),
    ("El ascensor sigue averiado.", "Der Aufzug ist immer noch kaputt.", "电梯还是坏的。"),
    ("Colecciono sellos antiguos.", "Ich sammle alte Briefmarken.", "我收集旧邮票。"),
    ("Mañana voy a la peluquería.", "Morgen gehe ich zum Friseur.", "我明天去理发。"),
    ("¿Por qué es salado el mar?", "Warum ist das Meer salzig?", "海水为什么是咸的？"),
    ("Mi color favorito es el verde.", "Meine Lieblingsfarbe ist Grün.", "我最喜欢绿色。"),
    ("He olvidado la clave del correo.", "Ich habe mein Passwort vergessen.", "我忘了邮箱的密码。"),
    ("La lavadora hace un ruido raro.", "Die Waschmaschine macht komische Geräusche.", "洗衣机有奇怪的声音。"),
    ("Estoy leyendo sobre el Imperio romano.", "Ich lese gerade über das Römische Reich.", "我在读罗马帝国的历史。"),
    ("Gracias, me has ayudado mucho.", "Danke, das hat mir sehr geholfen.", "谢谢，你帮了我大忙。"),
    ("Necesito un abrigo nuevo.", "Ich brauche einen neuen Mantel.", "我需要一件新大衣。"),
    ("¿A qué distancia está la Luna?", "Wie weit ist der Mond entfernt?", "月亮离我们多远？"),
    ("Mi hermano vive en Canadá.", "Mein Bruder wohnt in Kanada.", "我哥哥住在加拿大。"),
    ("El paquete aún no ha llegado.", "Das Paket ist noch nicht angekommen.", "快递还没到。"),
    ("Ayer gané una partida de ajedrez.", "Gestern habe ich eine Partie Schach gewonnen.", "我昨天赢了一盘象棋。"),
    ("¿Cómo quito una mancha de tinta?", "Wie entferne ich einen Tintenfleck?", "墨水渍该怎么洗掉？"),
    ("Han cortado mi calle por obras.", "Meine Straße ist wegen Bauarbeiten gesperrt.", "我家门口在修路。"),
    ("Quiero aprender italiano.", "Ich möchte Italienisch lernen.", "我想学意大利语。"),
    ("Se me ha roto la pantalla del móvil.", "Mein Handydisplay ist gesprungen.", "我的手机屏幕碎了。"),
    ("Escribe un poema sobre la nieve.", "Schreib ein Gedicht über den Schnee.", "写一首关于雪的诗吧。"),
    ("El domingo ordené el armario.", "Am Sonntag habe ich den Schrank aufgeräumt.", "我周日整理了衣柜。"),
    ("Tengo que renovar el carné de la biblioteca.", "Ich muss meinen Büchereiausweis verlängern.", "我得续办借书证。"),
    ("¿Cuánto es el doce por ciento de 80?", "Wie viel sind zwölf Prozent von 80?", "80的百分之十二是多少？"),
    ("Soy zurda.", "Ich bin Linkshänderin.", "我是左撇子。"),
    ("El grifo del baño gotea.", "Der Wasserhahn im Bad tropft.", "浴室的水龙头漏水。"),
    ("Fui a una exposición de cerámica.", "Ich war in einer Keramikausstellung.", "我去看了一个陶瓷展。"),
    ("¿Quién inventó la imprenta?", "Wer hat den Buchdruck erfunden?", "是谁发明了印刷术？"),
    ("La conexión a internet va fatal.", "Das Internet fällt ständig aus.", "网络老是断。"),
    ("Estoy tejiendo una bufanda.", "Ich stricke gerade einen Schal.", "我正在织一条围巾。"),
    ("Las elecciones son el mes que viene.", "Nächsten Monat sind Wahlen.", "下个月就要选举了。"),
]


def dataset() -> Dataset:
    """A question's category is its language, or `across` if it is in English."""
    messages = list(enumerate([*STATEMENTS, *DISTRACTORS]))
    Random(0).shuffle(messages)
    turns, questions, now = [], [], START + timedelta(days=len(messages))
    for column, language in enumerate(LANGUAGES):
        user = f"multilingual-{language}"
        for day, (number, texts) in enumerate(messages):
            ids = {"user_id": user, "event_id": f"{user}/{number}", "session_id": f"day-{day}"}
            said = {"role": "user", "content": texts[column], "timestamp": START + timedelta(days=day)}
            turns.append(Turn.model_validate(ids | said))
        questions += [
            Question(user_id=user, query=query, evidence=[f"{user}/{number}"], category=category, now=now)
            for number, requests in enumerate(REQUESTS)
            for category, query in ((language, requests[column]), ("across", requests[-1]))
        ]
    return Dataset(turns, questions)
