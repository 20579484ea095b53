import { expect, test } from 'vitest'
import { redactSecrets } from '../../src/engine/config/secrets/secrets'
import { canBeSecret, holdsCredential, isSecretVariable, secretsOfFile } from '../../src/system/credentials'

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
  expect(secretsOfFile(file.join('\r\n')).sort()).toEqual(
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
