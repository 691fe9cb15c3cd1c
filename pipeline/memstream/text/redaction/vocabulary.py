"""The words that name a secret, tie it to its value or label a number, in the notation of `folding.any_of`."""

PASSWORDS = """
    password passwd passphrase passcode contraseña contrasenha clave_de_acceso senha palavra_passe mot_de_passe mdp
    passwort kennwort parola_d'ordine parola_d'accesso wachtwoord paswoord hasło hasła hasłem
    пароль пароля паролем şifre şifrem şifremi şifremiz şifresi şifresini şifren şifreniz parolam parolası
    كلمة_المرور كلمة_السر كلمة_مرور كلمة_سر كلمة_مروري كلمة_سري الباسورد باسورد باسوردي पासवर्ड
    kata_sandi kata_sandiku kata_sandinya kata_laluan passwordku passwordnya sandinya mật_khẩu
    密码 密碼 口令 パスワード パスフレーズ 비밀_번호 비번 패스워드 รหัสผ่าน พาสเวิร์ด
"""
# These have other meanings too, such as "the key is to practise", so their value must look like a secret.
PERHAPS_PASSWORDS = "pw clave parola sandi 암호"
KEYS = """
    api_key api_token access_token secret_key
    clave_api clave_de_api clave_de_la_api clave_secreta llave_api llave_de_api token_de_acceso
    chave_api chave_de_api chave_da_api chave_secreta token_de_acesso
    clé_api clé_d'api clé_de_l'api clef_api clé_secrète jeton_d'accès
    api_schlüssel api_schluessel zugriffstoken zugangsschlüssel chiave_api chiave_segreta token_di_accesso
    api_sleutel toegangstoken klucz_api token_dostępu api_ключ ключ_api секретный_ключ секретний_ключ токен_доступа
    токен_доступу api_anahtar* erişim_anahtar* مفتاح_api مفتاح_الـ_api رمز_الوصول api_कुंजी एपीआई_कुंजी api_की
    kunci_api token_akses khóa_api api_密钥 api_秘钥 api_密鑰 api_金鑰 访问令牌 存取權杖 私钥 私鑰
    api_キー アクセストークン シークレットキー 秘密鍵 api_키 액세스_토큰 시크릿_키 คีย์_api api_คีย์
"""
PERHAPS_KEYS = "токен 密钥 秘钥 密鑰 金鑰 令牌 トークン 토큰 โทเค็น"
PINS = """
    pin pin_code pin_number nip code_secret code_confidentiel geheimzahl geheimnummer pin_nummer codice_segreto
    пин пин_код пін пін_код pin_код pin_kod* pin'im pinim الرقم_السري رقمي_السري الرمز_السري पिन pinku pinnya
    pin_码 pin_碼 暗証番号 pin_コード 핀_번호 pin_번호 รหัสพิน รหัสเอทีเอ็ม
"""
SECURITY_CODES = """
    cvv cvv2 cvc cvc2 security_code código_de_seguridad código_de_segurança code_de_sécurité cryptogramme
    cryptogramme_visuel sicherheitscode kartenprüfnummer prüfnummer codice_di_sicurezza beveiligingscode veiligheidscode
    kod_bezpieczeństwa kod_zabezpieczający cvv_код код_безопасности код_безпеки güvenlik_kod* رمز_الأمان सुरक्षा_कोड
    kode_keamanan mã_bảo_mật cvv_码 cvv_碼 安全码 安全碼 セキュリティコード セキュリティーコード cvc_번호 보안_코드
    รหัสความปลอดภัย
"""
# "Is", and the particles that stand for it.
COPULAS = """
    is was 's es era será é foi est c'est était ist lautet war è luidt jest to brzmi benim это був был це є
    هي هو है adalah ialah yaitu là 是 为 為 就是 改成 改为 改為 设为 設為 设置为 设置成 設定為 换成 換成 修改为
    は が 는 은 가 이 คือ เป็น
"""
# Words that can stand between a name and its value without changing what is meant.
FILLERS = """
    now still just ahora actual nueva agora atual nova maintenant actuel jetzt nun ora adesso nu teraz
    сейчас теперь тепер зараз мой мій у_меня у_мене такой такий artık الخاصة_بي الخاص_بي الجديدة अब
    saya aku ku baru sekarang của_tôi của_mình của_em mới 现在 現在 已经 已經 已 了 也 还 我 を 를 을
    ของฉัน ของผม ของเรา ใหม่ wi_fi wlan
"""
# What starts a phrase that says whose secret it is, as in "the password of my bank is".
PREPOSITIONS = """
    for of on at de del para do da du des pour für fuer fur von vom zum zur di della dello dell' per van voor dla
    от для від до к untuk akun của cho ของ สำหรับ الخاصة الخاص ل
"""
# The same, where a language needs no "is" before the value.
PREPOSITIONS_WITHOUT_COPULA = "от для від до untuk akun الخاصة الخاص"
# "To", which ties a name to a value only near a verb of change.
TO = "a por para en par pour auf zu in con naar na на إلى बदलकर menjadi jadi ke thành"
CHANGED = """
    cambi* mudei mudou troquei alterei chang* geändert geaendert gesetzt gewijzigd veranderd zmieni* смени* поменя*
    измени* зміни* غيرت बदलकर ganti mengganti ubah mengubah đổi
"""
POSSESSIVES = "my our the mi la a_minha minha a mon le mein das la_mia mijn het moje мой мій मेरा 我的 私の 제 내"
# What a form or an error message says after "Password:".
DESCRIPTIONS = """
    obligat* obrigat* obbligat* requ* incorre* inval* errad* errat* erforderlich falsch ungültig vergessen verplicht
    onjuist wymagane nieprawid* неверн* невірн* обязател* обов* yanlış gerekli zorunlu salah wajib
    none null true false undefined string text password optional opcional empty error hash* bcrypt scrypt
"""

# Labels of one number.
LABELS = """
    order orders ord invoice* inv ticket* serial* s/n sn imei* iccid sku isbn ean gtin barcode* reference ref booking
    reservation confirmation case_number case_id receipt parcel shipment message_id trace_id request_id timestamp
    pedido* orden factura* fatura* boleto série encomenda* commande* facture* billet* colis
    bestell* auftrag* rechnung* serien* ordine fattura biglietto seriale bestelling factuur* serienummer
    zamówieni* faktur* bilet* seryjny zgłoszeni* заказ* замовлен* накладн* билет* квиток серийн* серійн* заявк* тикет*
    sipariş* seri طلب الطلب طلبي فاتورة الفاتورة التذكرة التسلسلي ऑर्डर आर्डर चालान इनवॉइस टिकट सीरियल
    pesanan* tiket đơn_hàng hóa_đơn sê_ri 订单 訂單 单号 單號 发票 發票 工单 工單 序列号 序列號 序號 票号
    注文 請求書 チケット シリアル 製造番号 주문 청구서 티켓 일련 시리얼 คำสั่งซื้อ ออเดอร์ ใบแจ้งหนี้ ตั๋ว ซีเรียล
"""
# Labels of all the groups of digits that follow: lists of ports, and numbers that are longer than a card's.
RUN_LABELS = """
    port ports puerto puertos porta portas porte poort poorten porty порт порты порти portlar* المنافذ पोर्ट cổng
    端口 連接埠 ポート 포트 พอร์ต
    tracking seguimiento rastreo rastreio rastreamento suivi sendung* tracciamento spedizione zending* przesyłki
    трек отслеживания відстеження ттн takip التتبع الشحنة ट्रैकिंग resi pelacakan vận_đơn
    运单 運單 快递 快遞 物流 追蹤 追跡 伝票 운송장 송장 พัสดุ
"""
# Words that can stand between a label and its number.
LABEL_FILLERS = """
    number numbers num no nr n° nº n id ids code are were my open used i_use in_use
    número números son são sont sind sono zijn są
    nummer numer numeri numara* nomor номер номера номером код رقم नंबर संख्या số mã
    号 號 号码 號碼 编号 編號 单号 單號 番号 번호 หมายเลข เลขที่ เลข
"""
CARD_WORDS = """
    card cards cardholder cc credit* debit* visa mastercard amex maestro unionpay pay pays paying paid payment* charge*
    cvv cvc exp expir* tarjeta* pago pagar* pague* cartão pagamento carte cartes paie* payer karte* kreditkarte*
    bezahl* zahl* carta kaart* betaal* betal* kart* płat* zapła* карт* оплат* плат* ödem* بطاق* البطاق* ببطاق* دفع الدفع
    कार्ड भुगतान bayar* pembayaran thẻ_tín_dụng số_thẻ bằng_thẻ thanh_toán 卡 支付 付款 有效期 カード クレカ 支払 決済
    有効期限 카드 결제 บัตร ชำระ จ่าย
"""
