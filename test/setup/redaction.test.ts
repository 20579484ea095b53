import { expect, test } from 'vitest'
import { redactSecrets } from '../../src/engine/config/secrets/secrets'
import { AFTER, canBeSecret, holdsCredential, isSecretVariable, secretsOfFile } from '../../src/system/credentials'

const words = (text) => text.trim().split(/\s+/)

test('variables are judged by name and by shape', () => {
  const secret = words(`GITHUB_TOKEN PGPASSWORD MYSQL_PWD AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE npm_config__authToken
    SENTRY_DSN SLACK_WEBHOOK_URL DB_PASS GH_PAT stripeApiKey BW_SESSION GOOGLE_CREDENTIALS`)
  const plain = words(`PATH PWD OLDPWD SSH_AUTH_SOCK GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_TOKENS KEYBOARD_LAYOUT
    GIT_CONFIG_KEY_0 TOKEN_FILE XDG_SESSION_TYPE NODE_ENV GIT_ASKPASS DATABASE_URL`)
  expect([...secret, ...plain].filter((name) => isSecretVariable(name, 'value'))).toEqual(secret)
  const shaped = words(`postgres://a:hunter2@db/x redis://:p@ss4word@db https://9f8e7d6c5b4a3210@git.example/a
    https://a.example/?access_token=9f8e7d6c Server=a;Password=9f8e7d6c ghp_${'a1'.repeat(18)}`)
  const harmless = words(`postgres://db:5432/x ssh://git@git.example/a http://localhost:3000/@vite ${'a1'.repeat(20)}`)
  expect([...shaped, ...harmless].filter((value) => isSecretVariable('A', value))).toEqual(shaped)
})

test('words, numbers, paths and placeholders are no secrets', () => {
  const ordinary =
    words(`lm-studio ollama not-needed sk-no-key-required EMPTY your-api-key-here YOUR_TOKEN_HERE changeme
    sk-xxxxxxxxxxxx production development 3000 86400 true <token> $TOKEN /run/secrets/db token-abc123 dummy-key`)
  const real = words('hunter2! correct-horse-battery 9f8e7d6c5b4a wJalrXUtnFEMI/K7MDENG+bPxRfi supersecretpassword')
  expect([...ordinary, ...real].filter(canBeSecret)).toEqual(real)
})

test('of a secret file only the secrets count, however it is written', () => {
  const file = [
    ...['\ufeffA_TOKEN=first-9f8e', 'export B_KEY="second #9f8e" # note', "# C_SECRET = 'third-9f8e'"],
    ...['URL=mysql://app:p%40ss-4th@db.example/app', 'STRIPE=5th9f8e7d6c', '//npm.example/:_authToken=sixth-9f8e'],
    ...['machine a.example login me password seventh-9f8e', 'db:5432:app:me:eighth-9f8e'],
    ...['PORT=3000', 'NODE_ENV=production', 'REGION=ap-southeast-1', 'MODEL=claude-sonnet-4-5-20250929'],
    ...[
      'API=https://api.example/v1',
      'POSTGRES_PASSWORD=postgres',
      'JWT_ISSUER=corner-shop-api',
      'D_KEY=',
      'E_KEY=$(pass show e)',
    ],
  ]
  expect(
    secretsOfFile(file.join('\r\n'))
      .filter((one) => !one.includes(AFTER))
      .sort(),
  ).toEqual(
    [
      ...words('first-9f8e third-9f8e p%40ss-4th p@ss-4th 5th9f8e7d6c sixth-9f8e seventh-9f8e eighth-9f8e'),
      'second #9f8e',
    ].sort(),
  )
})

test('settings are secret only with a credential in them', () => {
  const secret = [
    '_auth=bWU6cGFzcw==',
    'npmAuthToken: "9f8e7d6c"',
    '[pypi]\npassword = sunshine',
    'machine a password b4',
  ]
  const plain = [
    'always-auth=true\nregistry=https://npm.example',
    `//npm.example/:_authToken=\${NPM_TOKEN}`,
    'auth-type=web',
  ]
  expect([...secret, ...plain].filter(holdsCredential)).toEqual(secret)
})

test('code and documentation about credentials stay as they are', () => {
  const text = `postgres://user:password@host postgres://postgres:postgres@db https://\${user}:\${pass}@host git@git.example:a/b
    fetch(\`/a?token=\${token}&key=name\`) Authorization: Bearer YOUR_TOKEN_HERE AKIAIOSFODNN7EXAMPLE \x1b[1mproduction`
  expect(redactSecrets(text, ['production-9f8e7d6c'])).toBe(text)
})

test('wherever a value is cut, at most two characters of it show', () => {
  const value = 'Zq7x4K9w2Jm8v3Rt6Yp5'
  for (let at = 1; at < value.length; at++) {
    const text = `a ${value.slice(0, at)}\n[… 9 bytes left out …]\n${value.slice(at)} b`
    expect(redactSecrets(text, [value])).toMatch(/^a (\[redacted]|\w{1,2})\n.*\n(\[redacted]|\w{1,2}) b$/)
  }
})

test('a password inside a value keeps the variable back, and a switch or a count does not', () => {
  const secret = [
    'host=db user=app password=Hunter4',
    ...words(`-Ddb.password=Hunter7 {"password":"Hunter6"} root:Hunter3@tcp(db:3306)/app mongodb://a:b/Hunter8@db/x
      jdbc:oracle:thin:scott/Hunter9@db:1521/x https://hooks.slack.com/services/T01/B02/4k9x2hook8w3v6aa amqp://john:doe@localhost`),
  ]
  const plain = words('git@git.example:a/b node:22@sha256:9f8e npm:left-pad@1.3.0 -Xmx2g /usr/bin:/opt/node@22/bin')
  expect([...secret, ...plain].filter((value) => isSecretVariable('A', value))).toEqual(secret)
  const harmless = words('USE_AUTH=false COOKIE_SECURE=true SORT_KEY=name TOKEN_COUNT=500')
  expect(harmless.filter((line) => isSecretVariable(...line.split('=')))).toEqual([])
})

test('a line of a secret file keeps its name and loses its value, unless that is plainly harmless', () => {
  const hidden = [
    ...words(`DB_PW_PROD=Summer2024! ENCRYPTION_KEY_BASE=green-otter API_TOKEN=1234567890 MAIL_LOGIN=bob:Winter!
      ADMIN_PIN=8392 DB_PASS=correcthorse`),
    'MNEMONIC=apple river stone',
  ]
  const plain = words('PORT=3000 NODE_ENV=production REGION=eu-west-1 API=https://api.example/v1 KEY=your-key-here')
  const file = [...hidden, ...plain, 'A_PIN="1234 56"', 'URL=mysql://root:x/ab#cd@db/x'].join('\n')
  expect(redactSecrets(file, secretsOfFile(file)).split('\n')).toEqual([
    ...hidden.map((line) => line.replace(/=.*/, '=[redacted]')),
    ...plain,
    'A_PIN="[redacted]"',
    'URL=mysql://root:[redacted]@db/x',
  ])
})

test("fixtures, expressions and the project's own names stay in source code, but a likely password does not", () => {
  const settings = words(`OAUTH_TOKEN_GRANT=client_credentials TOKEN_ISSUER=shop-backend S3_KEY=uploads/avatars
    GCP_PROJECT=my-app-4f9a2c1b POSTGRES_DB=shop_dev_db POSTGRES_PASSWORD=shop_dev_db`)
  const code = `postgresql://{user}:{quote(password)}@{host} postgres://$1:$2@host http://a:b@c.com amqp://john:doe@localhost
    https://alice:s3cret@example.com/ https://bob:hunter22@example.com/ ?page_token=page2of9 /reset?token=abc123def
    ${settings.map((line) => `'${line.split('=')[1]}'`)}`
  expect(redactSecrets(code, secretsOfFile(settings.join('\n')))).toBe(code)
  for (const rest of words('k9x2w3v6@example.com long-and-wordy@localhost hunter22@example.com.au Ab3/x9+Q@db'))
    expect(redactSecrets(`https://me:${rest}/`, [])).toContain('me:[redacted]@')
})
