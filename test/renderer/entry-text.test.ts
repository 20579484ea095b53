import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { readCommandLine, readPairs, writeCommandLine } from '../../src/renderer/pages/settings/entry-text'

test('any command is read back as it was written', () => {
  const word = (minLength) => fc.string({ unit: fc.constantFrom(...`ab "'\\$`), minLength })
  const entries = fc.record({ command: word(1), args: fc.array(word(0)) })
  fc.assert(
    fc.property(entries, (entry) => {
      expect(readCommandLine(writeCommandLine(entry))).toEqual(entry)
    }),
    { seed: 1 },
  )
})

test('a Windows path keeps its backslashes, and an open quote is refused', () => {
  expect(readCommandLine('"C:\\My Tools\\a.exe" -v')).toEqual({ command: 'C:\\My Tools\\a.exe', args: ['-v'] })
  expect(() => readCommandLine('run "a b')).toThrow('never closed')
})

test('variables are read as people paste them', () => {
  expect(readPairs('A=b=c\r\n\r\n B = "d e"\r\n', '=')).toEqual({ A: 'b=c', B: 'd e' })
  expect(() => readPairs('A: b\nsecret', ': ')).toThrow('line 2')
})
