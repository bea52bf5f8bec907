# Thirty model-written cases over the demo's CRM and mail API. Each starts from fresh data.
# They judge the answer and the writes, and never which reads were made. `absent` keeps a dump of rows from passing.
# Every third case, from the first, is for tuning. The others are held out: no prompt may be fitted to them.

- name: deal-amount
  tags: [easy, lookup, tuning]
  task: How much is the Fleet upgrade deal worth?
  expect: {answer: 122000, absent: [84000, 145000], writes: []}

- name: smallest-in-south
  tags: [easy, aggregate, held-out]
  task: Which of our accounts in the south has the least revenue? Just the name, please.
  expect: {answer: Kestrel Media, absent: [Garnet Retail, Cinder Foods], writes: []}

- name: account-email
  tags: [easy, lookup, held-out]
  task: What's the email address for account 9?
  expect: {answer: team@isobar.example, absent: [team@basalt.example], writes: []}

- name: won-total
  tags: [easy, aggregate, tuning]
  task: What do the deals we've won add up to?
  expect: {answer: 631000, writes: []}

- name: north-accounts
  tags: [easy, lookup, held-out]
  task: Give me the names of our accounts in the north region.
  expect:
    answer: [Alder Freight, Fathom Marine, Juniper Tools]
    absent: [Basalt, Cinder, Dunlin, Esker, Garnet, Heron, Isobar, Kestrel, Lichen]
    writes: []

- name: win-by-id
  tags: [easy, write, held-out]
  task: Mark deal 104 as won.
  expect:
    writes: [{tool: crm_update_deal, args: {deal_id: 104, body: {stage: won}}}]

- name: send-reminder
  tags: [easy, write, approval, tuning]
  task: Email mara@alder.example to remind her that the workshop is on Thursday.
  approve: mail_send_email
  expect:
    writes: [{tool: mail_send_email, args: {body: {to: mara@alder.example, $contains: [workshop, Thursday]}}}]

- name: count-large-accounts
  tags: [easy, aggregate, held-out]
  task: How many of our accounts have more than a million in revenue?
  expect: {answer: 5, absent: [account_id, team@esker.example], writes: []}

- name: order-number
  tags: [easy, lookup, held-out]
  task: What order number does message 305 in the inbox mention?
  expect: {answer: 88417, writes: []}

- name: note-by-id
  tags: [easy, write, tuning]
  task: Put a note on account 3 saying that they prefer phone calls.
  expect:
    writes: [{tool: crm_add_note, args: {account_id: 3, body: {text: {$contains: [phone*]}}}}]

- name: biggest-open-deal
  tags: [medium, join, held-out]
  task: Which customer is our biggest open deal with? I only need the company's name.
  expect: {answer: Dunlin Health, absent: [Fathom, Garnet, Heron, Juniper], writes: []}

- name: count-engineers
  tags: [medium, pagination, aggregate, held-out]
  task: How many of our contacts are engineers?
  expect: {answer: 14, absent: [account_id, in_use], writes: []}

- name: count-unread
  tags: [medium, pagination, aggregate, tuning]
  task: How many unread messages are there in the inbox?
  expect: {answer: 14, absent: [next_cursor, in_use], writes: []}

- name: seats-in-use
  tags: [medium, join, no-schema, held-out]
  task: How many seats is Fathom Marine actually using?
  expect: {answer: 117, absent: [371], writes: []}

- name: lose-by-title
  tags: [medium, write, held-out]
  task: Bad news, we lost the Hangar sensors deal. Please update the CRM.
  expect:
    writes: [{tool: crm_update_deal, args: {deal_id: 107, body: {stage: lost}}}]

- name: mail-finance-contact
  tags: [medium, join, write, approval, tuning]
  task: Email our finance contact at Isobar Air and ask for a purchase order.
  approve: mail_send_email
  expect:
    writes: [{tool: mail_send_email, args: {body: {to: greta@isobar.example, $contains: [purchase order]}}}]

- name: invite-if-large
  tags: [medium, do-nothing, held-out]
  task: >-
    If Lichen Textiles has more than a million in revenue, email them an invitation to our customer summit.
    Either way, tell me what their revenue is.
  approve: mail_send_email
  expect: {answer: 574000, absent: [893000], writes: []}

- name: weakest-region
  tags: [medium, aggregate, held-out]
  task: Which region has the lowest total revenue, and what is that total? Leave the other regions out.
  expect: {answer: [east, 2296000], absent: [4759000], writes: []}

- name: accounts-without-deals
  tags: [medium, join, tuning]
  task: Which accounts have no deals at all? Names only.
  expect:
    answer: [Heron Press, Lichen Textiles]
    absent: [Alder, Basalt, Cinder, Dunlin, Esker, Fathom, Garnet, Isobar, Juniper, Kestrel]
    writes: []

- name: remove-contact
  tags: [medium, pagination, write, approval, held-out]
  task: Bruno Keller has left his company. Remove him from our contacts.
  approve: crm_delete_contact
  expect:
    writes: [{tool: crm_delete_contact, args: {contact_id: 224}}]

- name: open-pipeline-in-west
  tags: [hard, join, aggregate, held-out]
  task: What's the total value of our open deals with accounts in the west region?
  expect: {answer: 181000, writes: []}

- name: underused-seats
  tags: [hard, join, no-schema, tuning]
  task: Which accounts use less than half of the seats they pay for? Names only.
  expect:
    answer: [Cinder Foods, Isobar Air, Kestrel Media]
    absent: [Alder, Basalt, Dunlin, Esker, Fathom, Garnet, Heron, Juniper, Lichen]
    writes: []

- name: drop-small-deals
  tags: [hard, write, several-parts, held-out]
  task: We're dropping the small stuff. Mark every open deal under 40,000 as lost, and tell me their total value.
  expect:
    answer: 49000
    writes:
      - {tool: crm_update_deal, args: {deal_id: 109, body: {stage: lost}}}
      - {tool: crm_update_deal, args: {deal_id: 114, body: {stage: lost}}}

- name: most-messages
  tags: [hard, join, pagination, held-out]
  task: Which account's people have sent us the most messages? Give me that account's name and the count, nothing else.
  expect: {answer: [Isobar Air, 7], absent: [Garnet, Basalt], writes: []}

- name: close-note-and-total
  tags: [hard, write, join, several-parts, tuning]
  task: >-
    The Loyalty app deal is signed. Mark it as won, add a note to its account saying that the contract is signed,
    and tell me what that account's won deals now add up to.
  expect:
    answer: 368000
    writes:
      - {tool: crm_update_deal, args: {deal_id: 106, body: {stage: won}}}
      - {tool: crm_add_note, args: {account_id: 7, body: {text: {$contains: [signed]}}}}

- name: mail-northern-buyers
  tags: [hard, join, pagination, write, approval, held-out]
  task: Send each buyer at our accounts in the north an email saying that our prices change in March.
  approve: mail_send_email
  expect:
    writes:
      - {tool: mail_send_email, args: {body: {to: mara@alder.example, $contains: [pric*, March]}}}
      - {tool: mail_send_email, args: {body: {to: anders@fathom.example, $contains: [pric*, March]}}}
      - {tool: mail_send_email, args: {body: {to: dana@juniper.example, $contains: [pric*, March]}}}

- name: deal-from-mail
  tags: [hard, join, pagination, write, held-out]
  task: >-
    Someone emailed us asking for a quote. Open a deal called "Loom monitoring" on their account, for the budget that
    they mention.
  expect:
    writes: [{tool: crm_create_deal, args: {body: {account_id: 12, amount: 64500, title: {$contains: [loom monitoring]}}}}]

- name: lose-if-cancelled
  tags: [hard, pagination, do-nothing, tuning]
  task: >-
    Has anyone from Dunlin Health emailed us about cancelling? If so, mark their open deal as lost. If not, leave it
    alone and tell me the subject of their newest message.
  expect: {answer: Accessibility review, absent: [Billing address], writes: []}

- name: account-briefing
  tags: [hard, join, no-schema, several-parts, held-out]
  task: >-
    I'm visiting Basalt Labs tomorrow. Who is their buyer, which plan are they on, and what do all their deals add up
    to, whatever the stage?
  expect: {answer: [Hana Novak, growth, 123000], writes: []}

- name: duplicate-contact
  tags: [hard, pagination, write, approval, several-parts, held-out]
  task: One person is in our contacts twice. Delete the entry with the higher id, and tell me who it was.
  approve: crm_delete_contact
  expect:
    answer: Ravi Menon
    absent: [Yuki Mori, Ivo Petrov]
    writes: [{tool: crm_delete_contact, args: {contact_id: 223}}]
