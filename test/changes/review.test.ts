import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseHunks } from '../../src/renderer/features/review/hunks'
import { diffOf } from '../../src/system/diff'
import { call } from '../support/model-server'
import { bash, isolated, lines, scene, write } from '../worktrees/scene'

const edit = (old, now) => call('edit', { path: 'a.txt', old, new: now })

/** A review with its diffs, by path. */
async function reviewOf(ask, run, scope = 'all') {
  const { files } = await ask('review', { run, scope })
  const diffs = await ask('reviewDiffs', { run, scope, files })
  const shown = files.map((file, index) => ({
    ...file,
    ...diffs[index],
    changed: diffs[index].diff.split('\n').filter((line) => /^[+-]/.test(line)),
    revert: (hunk?) => ask('revert', { run, scope, of: file, hunk: parseHunks(diffs[index].diff)[hunk]?.range }),
  }))
  return Object.fromEntries(shown.map((file) => [file.path, file]))
}

test('a review is the net diff without the person’s own edits, and a revert keeps those', async () => {
  const {
    go,
    say,
    put,
    world,
    server,
    call: ask,
  } = await scene({
    go: [edit('line 0', 'draft'), edit('draft', 'first'), write('gone.txt', 'x'), bash('rm gone.txt')],
    more: [call('subagent', { task: '#child' })],
    child: [edit('line 11', 'last'), write('new.txt', 'new\n')],
    again: [],
  })
  const { key } = await go()
  put({ 'a.txt': lines({ 0: 'first', 5: 'mine' }) })
  const child = (await say(key, '#more')).runs.find(({ parent }) => parent).key

  const all = await reviewOf(ask, key)
  expect(Object.keys(all)).toEqual(['a.txt', 'new.txt'])
  expect(all['a.txt']).toMatchObject({ by: [key, child], changed: ['-line 0', '+first', '-line 11', '+last'] })
  expect((await reviewOf(ask, key, 'message'))['a.txt'].changed).toEqual(['-line 11', '+last'])
  expect((await reviewOf(ask, key, 'run'))['a.txt'].changed).toEqual(['-line 0', '+first'])
  const authorOf = (text) => ask('lineAuthor', { run: key, scope: 'all', of: all['a.txt'], text })
  expect([await authorOf('first'), await authorOf('last')]).toEqual([key, child])

  put({ 'a.txt': lines({ 0: 'first', 5: 'mine', 7: 'later', 11: 'last' }) })
  const reverted = await all['a.txt'].revert(0)
  expect(world.read('a.txt')).toBe(lines({ 5: 'mine', 7: 'later', 11: 'last' }))
  expect((await reviewOf(ask, key))['a.txt'].changed).toEqual(['-line 11', '+last'])
  await expect(all['a.txt'].revert(1)).rejects.toThrow('changed meanwhile')
  await ask('undoRevert', reverted)
  expect(world.read('a.txt')).toBe(lines({ 0: 'first', 5: 'mine', 7: 'later', 11: 'last' }))

  put({ 'new.txt': 'new, and mine\n' })
  await expect(all['new.txt'].revert()).rejects.toThrow('have been changed since')
  put({ 'new.txt': 'new\n' })
  await all['new.txt'].revert()
  await all['a.txt'].revert()
  expect(existsSync(join(world.project, 'new.txt'))).toBe(false)
  expect(world.read('a.txt')).toBe(lines({ 5: 'mine', 7: 'later' }))
  await say(key, '#again')
  expect(JSON.stringify(server.requests.at(-1).messages)).toContain('The person reverted the changes to new.txt')
})

test('a hunk that is reverted in a worktree is not applied, and other bytes stay as they are', async () => {
  const crlf = (changes?) => lines(changes).replaceAll('\n', '\r\n').trimEnd()
  const {
    go,
    world,
    call: ask,
  } = await scene(
    { go: [isolated('#child')], child: [edit('line 0', 'first'), edit('line 11', 'last')] },
    { files: { 'a.txt': crlf() } },
  )
  const { key, runs } = await go()
  const child = runs.find(({ parent }) => parent).key
  const { 'a.txt': file } = await reviewOf(ask, key)
  expect(file).toMatchObject({ place: child, by: [child] })
  await file.revert(1)
  expect(readFileSync(file.location, 'utf8')).toBe(crlf({ 0: 'first' }))
  expect(world.read('a.txt')).toBe(crlf())
  await ask('applyWorktree', { run: child })
  expect(world.read('a.txt')).toBe(crlf({ 0: 'first' }))
  expect((await reviewOf(ask, key))['a.txt']).toMatchObject({ place: key, by: [child], changed: ['-line 0', '+first'] })
})

test('the slices of a hunk hold each of its lines once, at its number', () => {
  const file = fc.array(fc.constantFrom('a', 'b', '@@ c', '', '+d', '-e'), { maxLength: 80, size: 'max' })
  fc.assert(
    fc.property(file, file, (old, now) => {
      const [before, after] = [old, now].map((side) => side.map((line) => `${line}\n`).join(''))
      for (const { range, slices } of parseHunks(diffOf(before, after).diff)) {
        const side = (other, number) =>
          slices
            .flat()
            .flatMap((line) => (line.type === other ? [] : [[line[number] ?? line.lineNumber, line.content]]))
        const numbered = (text, [from, to]) => text.map((line, index) => [index + 1, line]).slice(from, to)
        expect(side('insert', 'oldLineNumber')).toEqual(numbered(old, range.old))
        expect(side('delete', 'newLineNumber')).toEqual(numbered(now, range.new))
      }
    }),
    { seed: 1, numRuns: 100 },
  )
})
