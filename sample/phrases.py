"""The phrases that the sample corpora are composed of."""

# Each line asks one thing in several ways.
INTENTS = [
    line.split()
    for line in """
怎么提前还款 可以提前把钱还清吗 我想提前结清借款 提前还款在哪里操作 还没到期能先还吗
利息怎么算 日利率是多少 借一万一天多少利息 利息高不高 借款的利率怎么计算
怎么提高额度 额度太低了能提额吗 什么时候可以涨额度 我想要更高的额度 如何申请提额
多久能到账 借款什么时候到账 钱怎么还没到账 放款需要多长时间 申请后几分钟放款
怎么更换银行卡 我要换一张还款卡 绑定的银行卡能改吗 如何解绑旧卡换新卡 换卡在哪里操作
忘记密码了怎么办 交易密码怎么找回 如何重置支付密码 密码想不起来了 密码输错被锁了
逾期了会怎么样 晚还一天有什么后果 逾期有罚息吗 没按时还款会怎样 逾期要交违约金吗
怎么开通借款 我没有开通入口 如何才能获得开通资格 为什么我不能开通 开通需要什么条件
怎么取消借款 我不想借了能撤销吗 申请错了如何取消 刚提交的借款可以撤回吗 帮我取消这笔申请
怎么联系人工客服 客服电话是多少 我要找人工服务 帮我转人工 有没有客服热线
还款日是哪天 每个月几号还款 还款日期在哪里看 什么时候该还钱 下次还款是几号
收不到验证码 验证码一直没发过来 短信验证码没收到 为什么没有验证短信 手机接不到验证码
借款会上征信吗 会不会影响信用记录 征信报告里会显示吗 用了对征信有影响吗 是否上报征信
可以分几期 最长能分期多久 能分十二期还吗 分期期数怎么选 最多可以借几个月
怎么修改手机号 手机号换了怎么办 预留号码如何变更 我想改绑新的手机号 旧号码不用了怎么改
自动扣款失败了 卡里有钱为什么没扣 今天怎么没有扣款 系统扣款不成功 为什么扣不了款
""".strip().splitlines()
]
OPENINGS = ["", "", "", "请问", "你好，", "问一下，", "麻烦问下"]
CLOSINGS = ["", "", "？", "？", "，谢谢"]

TOWN_STARTS = ["Ash", "Elder", "Fox", "Hazel", "Mill", "Oak", "Rook", "Thorn"]
TOWN_ENDS = ["wickham", "bridgeton", "fordale", "havenby", "moorwell", "stonemere"]
FILLERS = {
    "year": [str(year) for year in range(1610, 1900, 7)],
    "number": [f"{thousands},000" for thousands in range(2, 60)],
    "people": ["farmers", "miners", "sailors", "weavers", "monks", "traders"],
    "place": ["a lake", "a forest", "the coast", "a mountain", "a wide valley"],
    "goods": ["wool", "timber", "cheese", "salt", "glass", "apples", "paper"],
    "season": ["spring", "summer", "autumn", "winter"],
    "building": ["bridge", "tower", "library", "harbour", "school"],
}

# A sentence is one string a predicate, with that predicate's roles in brackets.
# Each topic has its questions, then the sentences that answer them.
TOPICS = [
    (
        [
            ["[ARGM-TMP When] did [ARG0 the people] [V found] [ARG1 {town}] ?"],
            ["[ARGM-TMP In what year] did [ARG1 the town of {town}] [V begin] ?"],
        ],
        [
            ["[ARG0 The {people}] [V founded] [ARG1 {town}] [ARGM-TMP in {year}] ."],
            ["[ARG1 The history of {town}] [V started] [ARGM-TMP in {year}] ."],
        ],
    ),
    (
        [
            ["[ARG0 How many people] [V live] [ARGM-LOC in the town of {town}] ?"],
            ["[ARG2 What] [V is] [ARG1 the population of {town}] ?"],
        ],
        [
            ["[ARG0 The town of {town}] [V has] [ARG1 {number} inhabitants] ."],
            ["[ARG0 The census] [V counted] [ARG1 {number} residents] [ARGM-LOC in {town}] ."],
        ],
    ),
    (
        [
            ["[ARG2 Where] [V is] [ARG1 the town of {town}] ?"],
            ["[ARG2 Where] does [ARG1 {town}] [V lie] [ARGM-LOC on the map] ?"],
        ],
        [
            ["[ARG1 {town}] [V stands] [ARG2 near {place}] [ARGM-LOC in the north] ."],
            ["[ARG1 The town of {town}] [V sits] [ARG2 beside {place}] ."],
        ],
    ),
    (
        [
            ["[ARG1 What] does [ARG0 the town of {town}] [V sell] ?"],
            ["[ARG2 What] [V is] [ARG1 the main product of {town}] ?"],
        ],
        [
            ["[ARG0 {town}] [V exports] [ARG1 {goods}] [ARG2 to the capital] ."],
            [
                "[ARG0 The {people} of {town}] [V make] [ARG1 {goods}] and trade it abroad .",
                "[ARG0 The {people} of {town}] make {goods} and [V trade] [ARG1 it] "
                "[ARGM-LOC abroad] .",
            ],
        ],
    ),
    (
        [
            ["[ARG2 When] [V is] [ARG1 the festival of {town}] ?"],
            ["[ARGM-TMP In which season] does [ARG0 {town}] [V hold] [ARG1 the fair] ?"],
        ],
        [
            ["[ARG0 {town}] [V celebrates] [ARG1 the festival] [ARGM-TMP every {season}] ."],
            ["[ARG1 The fair of {town}] [V opens] [ARGM-TMP in {season}] ."],
        ],
    ),
    (
        [
            ["[ARG0 Who] [V built] [ARG1 the landmark of {town}] ?"],
            ["[ARG1 What] [ARGM-MOD should] [ARG0 the visitors] [V see] [ARGM-LOC in {town}] ?"],
        ],
        [
            [
                "[ARG0 Visitors to {town}] [V admire] [ARG1 the {building} that {people} built] .",
                "Visitors to {town} admire [ARG1 the {building}] [R-ARG1 that] [ARG0 {people}] "
                "[V built] .",
            ],
        ],
    ),
]
