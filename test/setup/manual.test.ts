import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parse } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { BUILT_IN_PROVIDERS } from '../../src/engine/config/models/built-in-providers'
import { deadRules } from '../../src/engine/config/rules/dead-rules'
import { listRules } from '../../src/protocol/permissions'
import { settingsSchema } from '../../src/protocol/settings'
import { scratch } from './scratch'

const file = fileURLToPath(new URL('../../docs/configuration.md', import.meta.url))
const manual = readFileSync(file, 'utf8')

/** Every setting below a JSON Schema, with its path. */
function settingsIn(schema, above = '') {
  if (schema.items) return settingsIn(schema.items, `${above.slice(0, -1)}[].`)
  if (schema.additionalProperties) return settingsIn(schema.additionalProperties, `${above}NAME.`)
  return Object.entries(schema.properties ?? {}).flatMap(([key, inner]) => [
    { ...inner, path: above + key },
    ...settingsIn(inner, `${above}${key}.`),
  ])
}
const settings = settingsIn(z.toJSONSchema(settingsSchema, { io: 'input' }))

/** Padded as the formatter pads it. */
function table(head, rows) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)))
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |\n`
  return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('')
}

test('every setting has a label and a hint for the form', () => {
  expect(settings.filter(({ title, description }) => !title || !description)).toEqual([])
})

test("the manual's tables are current (run this file with --update to rewrite them)", async () => {
  const code = (text) => `\`${text}\``
  const keys = settings.map((setting) => {
    const choices = (setting.enum ?? setting.anyOf?.[0].enum)?.map(code).join(', ')
    const preset = JSON.stringify(setting.default ?? {})
    const meaning = `${setting.title}. ${setting.description}${choices ? ` One of ${choices}.` : ''}`
    return [code(setting.path), ['{}', '[]'].includes(preset) ? '' : code(preset), meaning]
  })
  const providers = [...BUILT_IN_PROVIDERS].map(([id, { name, variables }]) => [
    name,
    code(id),
    variables.map(code).join(' or '),
  ])
  const filled = manual
    .replace(/^\| Key .*\n(\|.*\n)*/m, () => table(['Key', 'Default', 'Meaning'], keys))
    .replace(/^\| Provider .*\n(\|.*\n)*/m, () => table(['Provider', 'Id', 'Key variable'], providers))
  for (const [cell] of [...keys, ...providers]) expect(filled).toContain(`| ${cell} `)
  await expect(filled).toMatchFileSnapshot(file)
})

test("the manual's example works as it is", async () => {
  const { setup } = scratch({ config: /```jsonc\n(.*?)```/s.exec(manual)[1], env: { MY_KEY: 'k' } })
  expect(setup.problems()).toEqual([])
  expect(await setup.models.resolve(await setup.models.default())).toMatchObject({ thinking: 'high' })
})

const docs = dirname(file)
const pages = [...readdirSync(docs), '../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md']
  .filter((name) => name.endsWith('.md'))
  .map((name) => join(docs, name))
const FENCED = /^ *```(\w*)\n(.*?)^ *```/gms
const proseOf = (page) => readFileSync(page, 'utf8').replace(FENCED, '')

test('every config in the manual loads without a warning', async () => {
  const snippets = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(FENCED)]
      .filter(([, language]) => language.startsWith('json'))
      .map(([, , text]) => ({ page: basename(page), text: text.trim().startsWith('"') ? `{\n${text}}` : text })),
  )
  // The others are tool calls, workflows and other programs' settings.
  const configs = snippets.filter(({ text }) => {
    const keys = Object.keys(parse(text) ?? {})
    return keys.length > 0 && keys.every((key) => key in settingsSchema.shape)
  })
  expect(configs.length).toBeGreaterThan(20)
  for (const { page, text } of configs) {
    const { setup } = scratch({ config: text })
    const warnings = [
      ...setup.problems(),
      ...deadRules(listRules(setup.settings().permission)),
      ...setup.imports.view().skipped,
      // An external agent's program need not be installed here.
      ...(await setup.agents.list()).flatMap((agent) => (agent.source === 'acp' ? [] : agent.warnings)),
    ]
    expect(warnings, `${page}: ${text}`).toEqual([])
  }
})

test('every link in the manual leads to a file and a heading', () => {
  /** As GitHub makes them. */
  const anchorsOf = (page) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? resolve(dirname(page), path) : page
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${basename(page)}: ${link}`
    }),
  )
  expect(broken).toEqual([])
})
