// A workspace by itself, served on stdin and stdout, as over ssh. It has no model adapter.
import { mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Peer } from '../../src/protocol/peer'
import type { WorkspaceCallbacks, WorkspaceMethods } from '../../src/workspace/interface'
import { createWorkspace, serveUntilClosed } from '../../src/workspace/server'

const engine = new Peer<WorkspaceCallbacks, WorkspaceMethods>((text) => process.stdout.write(text))
engine.serve(createWorkspace(mkdtempSync(join(tmpdir(), 'offshoot-')), engine).handlers)
serveUntilClosed(process.stdin, engine)
