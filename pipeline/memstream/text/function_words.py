"""Articles, pronouns, prepositions, conjunctions and auxiliaries. They tell a text's language, and are no keywords.

A form that is also a common noun in its own language is left out: French "été", Spanish "estado", Danish "have".
"""

from memstream.text.folding import fold


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Stored keys depend on this list, through `terms`.
ENGLISH = _words(
    """a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing during each for from had has have having he her here hers herself him himself his how i if
    in into is it its itself just me more most my myself no nor not of off on once only or other our ours out
    over she should so some such than that the their theirs them then there these they this those through to too
    until up very was we were what when where which while who whom why will with would you your yours"""
)
# `terms` keeps these, but they are too common in English to count against it.
ENGLISH_HINTS = _words(
    """thanks thank ok hello hey hi yes yeah please us without under till must might every many much dont take care go
    sense word"""
)

# Function words of another language that English has as words, abbreviations or parts of code.
ALSO_ENGLISH = _words(
    """ad ai al ale alt ar att av az bin bis biz ca ce chi ci co come con cu dal dell dem den die din dine dir dit door
    dos dove due ea ed em er era erg es est et ez fur ga gore ha ham hat hay hem hen ho hon hun im ins io ki lo
    ma mai mam man mar mas meg men met min mine mit mitt mon mu na ne ni non nu num ob od om op os oss pa par pe per
    plus po pod pour pro proc sa sans se sem sen ser si sig sin sine soc son sous soy sue sur ta tai tan ten ton tot
    ty uber um un va var ve vi vid war ya ye yo"""
)
# These begin or join names, as in "Los Angeles" and "van Gogh".
PARTICLES = _words("da das de del della des di du el en il la las le les los van von")
# These are kept when they have a capital, even at the start of a sentence.
NAMES = _words("ben dan ela ella elle hans han jo kim lei meg mia mie mina sana uma una")
# Without its accents a function word can be another word: Turkish "şu" is "that", and "su" is "water".
_OTHER_WORD_UNACCENTED = _words("su once ate")

# Small numbers tell a language too, but they are keywords.
NUMERALS = {
    "spanish": _words("dos tres cuatro cinco"),
    "portuguese": _words("dois duas três quatro cinco"),
    "french": _words("deux trois quatre cinq"),
    "german": _words("zwei drei vier fünf"),
    "italian": _words("due tre quattro cinque"),
    "dutch": _words("twee drie vier vijf"),
    "turkish": _words("iki üç dört beş"),
    "swedish": _words("två tre fyra"),
    "danish": _words("tre"),
    "norwegian": _words("tre"),
    "finnish": _words("yksi kaksi kolme neljä viisi"),
    "polish": _words("dwa dwie trzy cztery pięć"),
    "czech": _words("dva dvě tři čtyři pět"),
    "romanian": _words("două trei patru cinci"),
    "hungarian": _words("két három négy öt"),
    "catalan": _words("dos tres quatre"),
}


def _typed(text: str) -> frozenset[str]:
    """The words as they are spelt, and as people type them without accents."""
    words = _words(text)
    return words | ({fold(word) for word in words} - _OTHER_WORD_UNACCENTED)


SPANISH = _typed(
    """el la los las un una unos unas lo al del de a en con sin por para sobre entre desde hasta hacia y e o u pero
    sino que porque aunque si ni no como cuando donde qué cómo cuándo dónde quién quiénes cuál cuáles cuánto cuánta
    cuántos cuántas yo tú él ella ellos ellas nosotros nosotras usted ustedes me te se nos le les mi mis tu tus su sus
    nuestro nuestra nuestros nuestras este esta estos estas esto ese esa esos esas eso soy eres es somos son era fue
    fui ser estoy estás está estamos están estaba he has ha hemos han había hay tengo tienes tiene tenemos tienen
    tenía voy va vamos puedo puedes puede muy más también ya todo toda todos todas cada algo nada aquí"""
)
PORTUGUESE = _typed(
    """o a os as um uma uns umas de do da dos das em no na nos nas num numa ao aos à às por pelo pela pelos pelas para
    pra com sem sobre entre desde até e ou mas que porque se nem não como quando onde quem qual quais quanto quantos
    quantas eu tu ele ela eles elas nós você vocês me te lhe meu minha meus minhas teu tua seu sua seus suas nosso
    nossa nossos nossas dele dela este esta isto esse essa isso aquele aquela sou é somos são era foi fui ser estou
    está estamos estão estava tenho tem temos têm tinha há vou vai vamos posso pode muito muita mais também já todo
    toda todos todas tudo cada aqui"""
)
FRENCH = _typed(
    """le la les l un une des du de d au aux à en dans sur sous avec sans pour par chez vers entre depuis et ou mais
    donc que qu qui quoi dont où quand comment pourquoi combien quel quelle quels quelles si ne n pas je j tu il elle
    on nous vous ils elles me m te t se s moi toi lui leur leurs y mon ma mes ton ta tes son sa ses notre nos votre
    vos ce c cet cette ces ça cela suis es est sommes êtes sont était étais être ai as a avons avez ont avait avais
    avoir vais va peux peut très plus aussi tout toute tous toutes chaque comme"""
)
ITALIAN = _typed(
    """il lo la i gli le l un uno una di d a da in con su per tra fra del dello della dei degli delle dell al allo
    alla ai agli alle all dal dalla dai dall nel nello nella nei nelle nell sul sulla sui e ed o ma che perché se non
    come quando dove chi cui quale quali qual quanto quanti quante io tu lui lei noi voi loro mi ti si ci vi ne mio
    mia miei mie tuo tua tuoi suo sua suoi nostro nostra nostri questo questa questi queste quello quella sono sei è
    siamo siete era ero essere ho hai ha abbiamo avete hanno aveva sto sta posso può molto più anche già tutto tutti
    tutte ogni"""
)
CATALAN = _typed(
    """el la els les l un una uns unes de d del dels a al als en amb sense per pel i o però que perquè si no com quan
    on què qui quin quina jo tu ell ella nosaltres ells em et es ens hi ho meu meva meus meves teu teva seu seva
    aquest aquesta això sóc és som són era he ha hem han tinc té tenim vaig va molt més també tot tots"""
)
ROMANIAN = _typed(
    """un o unui unei niște de la în din pe cu fără pentru despre până și sau dar că să dacă nu cum când unde ce cine
    care eu tu el ea noi voi ei ele mă te se îmi îți își meu mea mei mele tău ta său nostru acest această acesta
    sunt ești este e suntem era fost am ai are avem au a al ale foarte mai"""
)
GERMAN = _typed(
    """der die das den dem des ein eine einen einem einer eines kein keine keinen in im ins an am auf aus bei beim mit
    nach von vom zu zum zur für über unter vor seit um durch gegen ohne bis und oder aber dass weil wenn ob als wie
    wo was wer wen wem wann warum welche welcher welches welchen nicht ich du er sie es wir ihr mich dich sich uns
    euch mir dir ihm ihn ihnen mein meine meinen meinem meiner meines dein deine deinen sein seine seinen seiner ihre
    ihren ihrer unser unsere unseren dieser diese dieses diesen diesem bin bist ist sind war waren habe hab hast hat
    haben hatte hatten werde wird werden wurde kann kannst können muss will soll möchte man sehr auch noch schon nur
    so da hier alle"""
)
DUTCH = _typed(
    """de het een geen in op aan bij met naar van voor over onder uit om door tegen zonder tot sinds te en of maar dat
    omdat als dan hoe waar wat wie wanneer waarom welke welk hoeveel niet ik jij je hij zij ze wij we jullie u mij me
    hem ons hun zich mijn jouw zijn onze deze die dit er ben bent is was waren heb hebt heeft hebben had hadden
    word wordt worden werd kan kun kunnen moet wil zal zou ga gaat gaan
    heel erg ook nog al hier daar veel"""
)
SWEDISH = _typed(
    """en ett den det de i på av till från med utan för om över under vid hos efter och eller men att som när hur var
    vad vem varför vilken vilket vilka inte ingen jag du han hon vi ni mig dig sig honom henne oss dem min mitt mina
    din ditt dina sin sitt sina hans hennes våra deras denna detta är vara varit har hade haft blir blev kan ska
    skulle vill måste mycket också så här där alla"""
)
_DANISH_AND_NORWEGIAN = """en et den det de i på til fra med for om over under ved hos og eller men at som når hvordan
    hvor hvem hvorfor hvilken hvilket hvilke ikke ingen jeg du han hun vi ham dem min mine din dine sin sine hans
    deres denne dette disse er var være har kan skal skulle vil ville må også så her der alle"""
DANISH = _typed(
    f"""{_DANISH_AND_NORWEGIAN} af uden efter hvad hvornår mig dig sig hende os jer mit dit hendes vores været havde
    haft bliver blev meget noget nogle"""
)
NORWEGIAN = _typed(
    f"""{_DANISH_AND_NORWEGIAN} ei av uten etter å hva meg deg seg henne oss dere mitt ditt hennes våre vårt vært hadde
    hatt blir ble mye veldig noe noen"""
)
FINNISH = _typed(
    """ja tai mutta että koska jos kun kuin ei en et emme eivät minä sinä hän me te he se ne tämä tuo nämä minun sinun
    hänen meidän heidän minulla sinulla hänellä meillä minulle minua sen sitä mikä mitä missä mistä mihin milloin
    miksi miten kuka kuinka joka jotka olen olet on olemme ovat oli olin ollut onko kanssa ilman jälkeen ennen myös
    vain hyvin jo nyt kaikki"""
)
TURKISH = _typed(
    """bir bu şu o ve veya ama çünkü eğer ki ile için gibi kadar sonra önce göre de da mi mı mu mü ne neden nasıl
    nerede nereye kim hangi kaç nedir ben sen biz siz onlar benim senin onun bizim sizin bana sana ona beni seni onu
    bunu var yok değil çok daha en her hiç bazı şey ya ye te ta den dan ten tan nin nın in ın un ün yi yı"""
)
POLISH = _typed(
    """i a ale lub albo że bo czy jeśli nie w we z ze na do od o po przy przez dla bez pod nad za u ja ty on ona ono my
    wy oni mnie mi cię go jej jego ich nas się mój moja moje mojego mojej moim moją twój nasz ten ta to te tego co kto
    gdzie kiedy jak dlaczego jaki jaka jakie który która które ile jestem jest są był była było być będzie mam masz ma
    mają bardzo też już tylko"""
)
CZECH = _typed(
    """a i ale nebo že protože když jestli ne v ve z ze na do od o po při pro bez pod nad za u s se si k já ty on ona
    my vy oni mě mi ho jeho její jejich nás můj moje mého náš ten ta to tento co kdo kde kdy jak proč jaký jaká který
    která které kolik jsem jsi je jsme jsou byl byla bylo být bude mám máš má máme mají velmi také už jen"""
)
HUNGARIAN = _typed(
    """a az egy és vagy de hogy mert ha nem is én te ő mi ti ők nekem neked neki engem ez ezt azt mit ki hol mikor
    miért hogyan melyik milyen hány aki ami vagyok van vannak volt voltam lesz nincs nagyon már még csak minden után
    előtt között nélkül"""
)
RUSSIAN = _typed(
    """и а но или что чтобы если как когда где куда почему кто какой какая какое какие сколько который которая не ни
    ли же бы в во на с со к ко у о об от до из за по под над при для без про через я ты он она оно мы вы они меня
    мне мной тебя тебе его ему её ей нас нам вас вам их им себя него неё них мой моя моё мои моего моей моих мою твой
    наш наша свой свою этот эта это эти этого этом тот то был была было были быть есть будет очень уже ещё тоже
    только так там тут здесь весь все всё"""
)
UKRAINIAN = _typed(
    """і й та а але або чи що щоб якщо як коли де куди чому хто який яка яке які скільки не ні же б би в у на з із зі
    до о об від за по під над при для без про через я ти він вона воно ми ви вони мене мені тебе тобі його йому її їй
    нас нам вас вам їх їм себе мій моя моє мої мого моєї мою твій наш наша свій свою цей ця це ці цього той то був
    була було були бути є буде дуже вже ще теж також тільки так там тут весь все"""
)
BELARUSIAN = _typed(
    """і а але або ці што каб калі як дзе куды чаму хто які якая не ні б бы у ў на з да аб ад за па пад над пры для
    без пра праз я ты ён яна яно мы вы яны мяне мне цябе яго яе нас нам вас вам іх мой мая маё мае наш наша гэты гэта
    той быў была было былі ёсць будзе вельмі ужо яшчэ так там тут"""
)
BULGARIAN = _typed(
    """и а но или че да ако как кога къде защо кой коя кое кои какво какъв каква колко който която не ли в във на с
    със към у от до из за по под над при без през аз ти той тя то ние вие те ме ми го му я ни ви ги им се си мой моя
    моят моята моето моите наш този тази това тези съм е сме сте са бях беше ще има имам няма много вече още също само
    там тук"""
)
SERBIAN = _typed(
    """и а али или да што шта ако како када где зашто ко који која које не ли у на с са од до из за по под над при без
    о ја ти он она оно ми ви они ме га му се мој моја моје наш овај ова ово то сам си је смо сте су био била било ће
    ћу имам веома већ још само"""
)
GREEK = _typed(
    """ο η το οι τα του της των τον την τη τους τις ένας μια μία ένα έναν και ή αλλά ότι αν να θα δεν μην σε στο στη
    στην στον στα στις στους με από για χωρίς που πού πώς πότε τι ποιος ποια ποιο γιατί εγώ εσύ αυτός αυτή αυτό εμείς
    μου σου μας σας είμαι είσαι είναι ήταν έχω έχει έχουμε πολύ"""
)
ARABIC = _typed(
    """في من إلى الى على عن مع عند بين بعد قبل حتى و أو او ثم لكن أن ان إن إذا اذا لأن لا لم لن ليس ما ماذا متى أين اين
    كيف لماذا هل كم أي أنا انا أنت انت هو هي نحن هم هذا هذه ذلك تلك الذي التي الذين كان كانت كنت قد لقد لي له لها لدي
    عندي كل بعض جدا أيضا"""
)
PERSIAN = _typed(
    """و یا اما که اگر چون در به از با برای بی تا را من تو او ما شما آنها این آن یک چه چرا کجا کی آیا است هست هستم
    نیست بود شد دارم دارد می نمی ها های هم خیلی هر"""
)
URDU = _typed(
    """کا کی کے کو میں سے پر نے تک اور یا لیکن کہ اگر تو بھی ہی نہیں مجھے میرا میری میرے ہم تم آپ وہ یہ اس ایک کیا کون
    کہاں کب کیوں کیسے ہے ہیں ہوں ہو تھا تھی تھے رہا رہی رہے بہت لیے"""
)
MARATHI = _typed(
    """आणि किंवा पण की जर तर नाही मी मला माझा माझी माझे माझ्या आम्ही तू तुम्ही तो ती ते हा ही हे या त्या एक काय का कोण
    कुठे कधी कसे आहे आहेत आहोत होता होती होते खूप मध्ये साठी"""
)
NEPALI = _typed(
    """र वा तर कि यदि पनि नै म मैले मलाई मेरो हामी हाम्रो तिमी तपाईं ऊ उनी यो त्यो एक के को का कहाँ कहिले किन कसरी छ छु
    छन् छैन हो हुँ थियो थिए धेरै मा लागि"""
)
HINDI = _typed(
    """का की के को में से पर ने तक और या लेकिन कि अगर तो भी ही नहीं मैं मैंने मुझे मेरा मेरी मेरे हम तुम आप वह यह वे ये इस
    उस एक क्या कौन कहाँ कब क्यों कैसे है हैं हूँ हो था थी थे रहा रही रहे बहुत लिए"""
)
ARMENIAN = _typed(
    "և ու կամ բայց որ եթե ես դու նա մենք դուք նրանք իմ քո նրա մեր այս այդ ինչ ով երբ եմ է ենք են էր մի շատ"
)
TAMIL = _typed("நான் நீ அவன் அவள் அவர் நாம் நாங்கள் என் எனக்கு இது அது இந்த அந்த ஒரு மற்றும் ஆனால் என்ன எங்கே யார் ஏன்")
