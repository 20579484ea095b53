import { readFileSync, statSync } from 'node:fs'
import { basename } from 'node:path'
import { AFTER, holdsCredential, secretsOfFile } from './credentials'

/** Folders in a project through which this or another agent is given rights: settings, hooks, agents. */
export const RIGHTS_FOLDERS: readonly string[] = ['.offshoot', '.claude', '.opencode', '.codex', '.pi']
export const SERVERS_FILE = '.mcp.json'
export const OPENCODE_FILES: readonly string[] = ['opencode.json', 'opencode.jsonc']
export const RIGHTS_NAMES: readonly string[] = [...RIGHTS_FOLDERS, SERVERS_FILE, ...OPENCODE_FILES]

/** Files and folders that hold credentials, relative to the user's home. */
export const CREDENTIAL_PATHS: readonly string[] = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker/config.json',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.pgpass',
  '.git-credentials',
  '.password-store',
  '.vault-token',
  '.cargo/credentials.toml',
  '.terraform.d/credentials.tfrc.json',
  '.config/gcloud',
  '.config/gh',
  '.config/git/credentials',
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.gemini/oauth_creds.json',
  '.pi/agent/auth.json',
  '.local/share/opencode/auth.json',
  '.local/share/keyrings',
  'Library/Keychains',
]

export const ENV_TEMPLATE_SUFFIXES: readonly string[] = ['example', 'sample', 'template', 'dist', 'defaults']

/** Settings of tools, in which people keep a registry's address and sometimes its password too. */
const SETTINGS_FILES = [
  ...['.npmrc', '.yarnrc', '.yarnrc.yml', 'bunfig.toml', '.pypirc', 'pip.conf', '.gemrc', 'nuget.config'],
  ...['.netrc', '_netrc', '.pgpass', '.my.cnf', '.s3cfg', '.git-credentials', '.dockercfg', '.terraformrc'],
]
/** Files that are named for secrets, but may as well be templates or hold none. */
const STORES = /^(credentials(\.(json|toml))?|\.?secrets?\.(ya?ml|json|toml))$/i
const OTHERS = /^id_(rsa|dsa|ecdsa|ed25519)$|\.tfvars(\.json)?$/i
/** What editors and people add to the name of a copy. */
const BACKUP = /^#|(~|#|\.(bak|backup|old|orig|save|local|\d+))+$/gi
const MAX_SECRET_FILE_BYTES = 1_000_000

/** Matches, in any letter case, the name of every file that `mayHoldSecrets`, and some more. */
export const SECRET_FILE_GLOBS: readonly string[] = [
  ...[
    '*.env*',
    '*.flaskenv*',
    '*.dev.vars*',
    '*credentials*',
    '*secret.*',
    '*secrets.*',
    '*id_*sa*',
    '*id_ed25519*',
    '*.tfvars*',
  ],
  ...SETTINGS_FILES.map((name) => `*${name}*`),
]

const TEMPLATE = new RegExp(`(^|[._-])(${ENV_TEMPLATE_SUFFIXES.join('|')})(\\.env)?$`, 'i')

/** `.env`, `.env.local`, `.envrc`, `prod.env` and the like, but not the templates that projects commit, such as `.env.example`. */
export function isEnvFile(name: string): boolean {
  const original = name.replace(BACKUP, '')
  return /^(\.env(rc)?([._-].+)?|.+\.env|\.flaskenv|\.dev\.vars)$/is.test(original) && !TEMPLATE.test(original)
}

export function mayHoldSecrets(name: string): boolean {
  const original = name.replace(BACKUP, '').toLowerCase()
  return isEnvFile(name) || SETTINGS_FILES.includes(original) || STORES.test(original) || OTHERS.test(original)
}

function holdsSecrets(name: string, text: string): boolean {
  const isStore = STORES.test(name.replace(BACKUP, ''))
  return holdsCredential(text) || (isStore && secretsOfFile(text).some((secret) => !secret.includes(AFTER)))
}

/** The one test for a secret file: an environment file, or an `.npmrc` or the like that holds a credential now. */
export function isSecretFile(path: string): boolean {
  const name = basename(path)
  return isEnvFile(name) || (mayHoldSecrets(name) && holdsSecrets(name, smallText(path)))
}

/** The texts to hide, given the name and content of a file that `mayHoldSecrets`. */
export function secretsIn(name: string, text: string): string[] {
  return isEnvFile(name) || holdsSecrets(name, text) ? secretsOfFile(text) : []
}

/** Empty for anything but a readable file of the size that settings have. */
export function smallText(path: string): string {
  try {
    const stats = statSync(path)
    if (!stats.isFile() || stats.size > MAX_SECRET_FILE_BYTES) return ''
    const bytes = readFileSync(path)
    // PowerShell's `>` writes UTF-16.
    return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8')
  } catch {
    return ''
  }
}
