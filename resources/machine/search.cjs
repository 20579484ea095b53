#!/usr/bin/env node
// Answers the grep and find tools as ripgrep would, on a machine that has none. Patterns are JavaScript's.
const { spawnSync } = require('node:child_process')
const { lstatSync, readdirSync, readFileSync } = require('node:fs')
const { join } = require('node:path')

const MAX_COLUMNS = 500
const args = process.argv.slice(2)
const root = args.at(-1)
const around = Number(args.find((arg) => arg.startsWith('--context='))?.split('=')[1] ?? 0)
const options = args.slice(0, args.includes('--regexp') ? args.indexOf('--regexp') : -1)

function files() {
  if (!lstatSync(root).isDirectory()) return [root]
  const git = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']
  const { status, stdout } = spawnSync('git', git, { cwd: root, encoding: 'utf8', maxBuffer: 2 ** 28 })
  const names = status === 0 && stdout ? stdout.split('\0') : readdirSync(root, { recursive: true })
  return [...new Set(names)]
    .sort()
    .map((name) => join(root, name))
    .filter((path) => !/\n|\/\.git\//.test(path) && lstatSync(path, { throwIfNoEntry: false })?.isFile())
}

function linesOf(path) {
  try {
    const content = readFileSync(path)
    return content.includes(0) ? [] : `${content}`.replace(/\r?\n$/, '').split(/\r?\n/)
  } catch {
    return []
  }
}

function search() {
  const [, flags = '', source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(args[args.indexOf('--regexp') + 1])
  const pattern = new RegExp(source, flags)
  for (const path of files()) {
    const lines = linesOf(path)
    const hits = lines.map((line) => pattern.test(line))
    if (!hits.includes(true)) continue
    if (options.includes('--files-with-matches')) process.stdout.write(`${path}\0`)
    else
      for (const [at, line] of lines.entries())
        if (hits.slice(Math.max(0, at - around), at + around + 1).includes(true))
          process.stdout.write(`${path}\0${at + 1}${hits[at] ? ':' : '-'}${line.slice(0, MAX_COLUMNS)}\n`)
  }
}

try {
  if (options.includes('--files')) for (const path of files()) process.stdout.write(`${path}\0`)
  else search()
} catch (error) {
  console.error(error.message)
  process.exitCode = 2
}
