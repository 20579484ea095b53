import { parse } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { editJsonc } from '../../src/system/jsonc-edit'

const FILE = `{
  "permission": { // opening
    // Never these
    "bash": {
      "rm *": "deny", // learnt the hard way
      "http://*": "ask" /* not a comment: // */
    },
    "fetch": "ask",
    // closing
  },
  "models": [
    { "id": "a" /* small */, "contextWindow": 1 }, // first
    // second
    { "id": "b" }
  ]
}`
const commentsOf = (text) => text.match(/(?<= )(\/\/ [\w ]+|\/\*.*?\*\/)/g).sort()

test.each(['\n', '\r\n'])('comments move with their entries when a block or a list is replaced', (eol) => {
  const file = FILE.replaceAll('\n', eol)
  const edit = (key, value) => {
    const edited = editJsonc(file, [key], value)
    const errors = []
    expect(JSON.stringify(parse(edited, errors, { allowTrailingComma: true })[key])).toBe(JSON.stringify(value))
    expect([errors, commentsOf(edited)]).toEqual([[], commentsOf(file)])
    return edited
  }
  const moved = edit('permission', { fetch: 'ask', bash: { 'http://*': 'ask', 'rm *': 'deny' } })
  expect(moved).toContain(`// Never these${eol}    "bash"`)
  expect(moved).toContain('"rm *": "deny" // learnt the hard way')
  expect(edit('models', [{ id: 'c' }, { id: 'a', contextWindow: 2 }])).toMatch(
    /"a" ?,? \/\* small \*\/.*\} \/\/ first/s,
  )
})
