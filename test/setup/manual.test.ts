import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { BUILT_IN_PROVIDERS } from '../../src/engine/config/models/built-in-providers'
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
