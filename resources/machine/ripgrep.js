// Stands in for @vscode/ripgrep on another machine: the binary that was sent, else the machine's own, else a plain search.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'

const works = (program) => spawnSync(program, ['--version']).status === 0
const real = [join(import.meta.dirname, 'rg'), 'rg'].find(works)

export const usesPlainSearch = !real
export const rgPath = real ?? join(import.meta.dirname, 'search.cjs')
