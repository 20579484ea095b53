// A run's throw-away home, which starts with the person's settings for package managers, less their credentials.
import { createHash } from 'node:crypto'
import { existsSync, lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, sep } from 'node:path'
import { holdsCredential } from '../../system/credentials'
import { smallText } from '../../system/sensitive-paths'
import { REGISTRY_SETTINGS } from '../../system/toolchains'

const SETTING = /^\s*["']?([^=\s"']*?)["']?\s*(?:=|:\s|\s["'])/
/** The person's proxy is not reachable inside. Ours leads on to it. */
const WITHHELD = /auth|token|passw|passphrase|secret|key|ident|otp|username|email|proxy$/i
const KEPT = /^GOPROXY$/
/** Headings, lists and addresses. Any other line without a name may be the rest of a withheld value. */
const STRUCTURE = /^\s*(\[.*\]|\]|\S+:|- .*|["']?https?:\/\/.*)\s*$/
const URLS = /https?:\/\/[^\s"',]+/g

function withoutLogins(text: string): string {
  const isHarmless = (line: string) => {
    const name = SETTING.exec(line)?.[1] ?? ''
    if (/^\s*[#;]/.test(line) || /\b(token|password)\s*=/i.test(line) || holdsCredential(line)) return false
    if (!name) return STRUCTURE.test(line)
    return !WITHHELD.test(name) || KEPT.test(name) || name.endsWith(':registry')
  }
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/)
  return lines
    .map((line) => line.replace(/(?<=:\/\/)[^/\s]*@/g, ''))
    .filter(isHarmless)
    .join('\n')
}

/** Makes the home, and returns the addresses of the registries that the settings and the environment name. */
export function furnishHome(folder: string, userHome: string, env: Record<string, string>): URL[] {
  mkdirSync(folder, { recursive: true })
  // Hooks that were written for Claude Code take this folder for granted.
  clearWay(folder, '.claude', 'folder')
  const settings = REGISTRY_SETTINGS.map((name) => {
    const text = withoutLogins(smallText(join(userHome, name)))
    if (!text.trim()) return ''
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), text)
    return text
  })
  const variables = Object.entries(env).flatMap(([name, value]) => (/registry|index|goproxy/i.test(name) ? value : []))
  return ([...settings, ...variables].join('\n').match(URLS) ?? []).flatMap((url) => URL.parse(url) ?? [])
}

/** For those of a project's secret files that are a package manager's settings: by path, a file in `folder` without the logins. */
export function settingsWithoutLogins(secretFiles: string[], folder: string): [string, string][] {
  return secretFiles
    .filter((path) => REGISTRY_SETTINGS.includes(basename(path)))
    .map((path) => {
      const text = withoutLogins(smallText(path))
      const copy = join(folder, `settings-${createHash('sha256').update(text).digest('hex')}`)
      if (!existsSync(copy)) writeFileSync(copy, text)
      return [path, copy]
    })
}

/**
 * Commands can write in `root`, and may have left a link that would lead us, or a mount, out of it. This makes real folders
 * all the way to `inner`, and clears that unless it is already what is `wanted`.
 */
export function clearWay(root: string, inner: string, wanted?: 'folder' | 'file'): string {
  const names = inner.split(sep).filter(Boolean)
  let path = root
  for (const [index, name] of names.entries()) {
    path = join(path, name)
    const kind = index < names.length - 1 ? 'folder' : wanted
    const entry = lstatSync(path, { throwIfNoEntry: false })
    if (kind === 'folder' ? entry?.isDirectory() : kind && entry?.isFile()) continue
    if (entry) rmSync(path, { recursive: true, force: true })
    if (kind === 'folder') mkdirSync(path)
  }
  return path
}

export function placeLink(root: string, inner: string, target: string): void {
  const path = join(clearWay(root, dirname(inner), 'folder'), basename(inner))
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) symlinkSync(target, clearWay(root, inner))
}
