-- Every change to a job, as one atomic step that is conditional on the job's present state.
-- ARGV: the operation, its arguments as JSON, then any binary value. The reply is JSON.
--
-- A job is done in parts: "main" and, if it is split, strands "0", "1", … and then "final".
-- A part is always in exactly one of a lane's waiting set and the set of leases, until it is committed.
--
-- A job holds the datasets and jobs that it reads until it ends. Deleting one that is held only hides it.
--
--   fda:job:ID        hash    the record; for each part also claim:, since:, tries: and cursor:
--   fda:dataset:ID    hash    a dataset's record
--   fda:spec:ID, fda:result:ID, fda:tallies:ID, fda:data:ID
--   fda:staged:TOKEN  string  a large value on its way in; it expires unless it is renamed
--   fda:waiters:ID    set     the jobs that wait for this one
--   fda:waiting:LANE  zset    "ID PART" by when its message was published; LANE is also Celery's list
--   fda:leases        zset    "ID PART" by when its lease ends
--   fda:owned:OWNER   zset    job IDs in order of acceptance; fda:datasets:OWNER likewise
--   fda:expiry, fda:calls, fda:workers   zsets by time;  fda:call:ID is a webhook's payload
--   fda:totals        hash    counters

local JOBS, PARTS = 'fda.jobs', 'fda.parts'
local LEASE, RENEW_AFTER, MOST_TRIES, MESSAGE_GRACE, CALL_LEASE = 6, 1.5, 3, 2, 15
local BUCKETS = { '0.001', '0.01', '0.1', '1', '10', '100', '1000', '10000', '+Inf' }

local call = redis.call
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local stamp = string.format('%.6f', now)
local operations, to_publish, ended = {}, {}, {}

local function is_job(id) return id:sub(1, 4) == 'job_' end
local function record(id) return (is_job(id) and 'fda:job:' or 'fda:dataset:') .. id end
local function listing(id, owner) return (is_job(id) and 'fda:owned:' or 'fda:datasets:') .. owner end
local function lane(part) return tonumber(part) and PARTS or JOBS end
local function get(id, field) return call('HGET', record(id), field) end
local function number(id, field) return tonumber(get(id, field)) or 0 end
local function total(name) return tonumber(call('HGET', 'fda:totals', name)) or 0 end
local function count(name, step) return call('HINCRBY', 'fda:totals', name, string.format('%d', step + 0)) end
local function cursor(id, part) return number(id, 'cursor:' .. part) end
local function visible(id, owner) return get(id, 'owner') == owner and not get(id, 'deleted') end
local function is_open(status) return status == 'queued' or status == 'running' end

local function read(id)
  local flat, fields = call('HGETALL', record(id)), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local function observe(name, seconds)
  call('HINCRBYFLOAT', 'fda:totals', name .. ':sum', string.format('%.6f', seconds))
  for _, bound in ipairs(BUCKETS) do
    if bound == '+Inf' or seconds <= tonumber(bound) then return count(name .. ':' .. bound, 1) end
  end
end

local function enqueue(id, part)
  call('ZADD', 'fda:waiting:' .. lane(part), stamp, id .. ' ' .. part)
  table.insert(to_publish, { id, part, cursor(id, part), lane(part) })
end

local function release(id, part)
  call('ZREM', 'fda:leases', id .. ' ' .. part)
  call('HDEL', record(id), 'claim:' .. part, 'since:' .. part)
end

local function finish(id, status, result)
  local job = read(id)
  local parts = { 'main', 'final' }
  for strand = 0, (tonumber(job.strands) or 0) - 1 do table.insert(parts, tostring(strand)) end
  for _, part in ipairs(parts) do
    local since = job['since:' .. part]
    if since then call('HINCRBYFLOAT', record(id), 'compute_seconds', string.format('%.6f', now - since)) end
    release(id, part)
    call('ZREM', 'fda:waiting:' .. lane(part), id .. ' ' .. part)
    call('HDEL', record(id), 'tries:' .. part, 'cursor:' .. part)
  end
  call('DEL', 'fda:tallies:' .. id)
  call('HSET', record(id), 'status', status, 'finished_at', stamp)
  if result then
    call('SET', 'fda:result:' .. id, result)
    call('HSET', record(id), 'done', job.total)
    call('HINCRBY', record(id), 'bytes', #result)
    count('bytes', #result)
  end
  count('reserved', 0 - job.reserved)
  count('open:' .. job.owner, -1)
  count('ended:' .. job.method .. ':' .. status, 1)
  if job.started_at then observe('run', number(id, 'compute_seconds')) end
  if job.retention_seconds and not job.deleted then call('ZADD', 'fda:expiry', now + job.retention_seconds, id) end
  if job.webhook then
    call('HSET', 'fda:call:' .. id, 'job', cjson.encode(read(id)))
    call('ZADD', 'fda:calls', stamp, id)
  end
  call('PUBLISH', 'fda:events', id)
  table.insert(ended, id)
end

local function fail(id, status, title, kind, detail)
  local head = cjson.encode({ type = 'urn:fda:' .. kind, title = title, status = status, detail = detail })
  call('HSET', record(id), 'error', head:sub(1, -2) .. ',"errors":[]}')
  finish(id, 'failed')
end

local function out_of_time(id, running_for)
  local limit = number(id, 'time_limit_seconds')
  if number(id, 'compute_seconds') + running_for <= limit then return false end
  fail(id, 422, 'Unprocessable Entity', 'time-limit', 'The job passed its time limit of ' .. limit
    .. ' seconds of computing. Raise time_limit_seconds, or ask for less work.')
  return true
end

local function purge(id)
  if is_open(get(id, 'status')) then return finish(id, 'canceled') end -- settle() comes back for it
  count('bytes', 0 - get(id, 'bytes'))
  call('UNLINK', record(id), 'fda:spec:' .. id, 'fda:result:' .. id, 'fda:data:' .. id)
end

local function purge_if_free(id)
  if get(id, 'deleted') and number(id, 'readers') == 0 then purge(id) end
end

local function remove(id)
  call('ZREM', 'fda:expiry', id)
  if not get(id, 'owner') or get(id, 'deleted') then return end
  call('HSET', record(id), 'deleted', 1)
  call('ZREM', listing(id, get(id, 'owner')), id)
  if get(id, 'idempotency') then call('DEL', get(id, 'idempotency')) end
  purge_if_free(id)
end

local function fail_for_want_of(id, input)
  local reason = get(input, 'status') == 'canceled' and (input .. ' was canceled.')
  if not reason then
    local problem = cjson.decode(get(input, 'error'))
    -- Down a chain, the first failure is told, not every link.
    reason = problem.type == 'urn:fda:input-failed' and problem.detail:match(': (.*)')
      or (input .. ' failed: ' .. problem.detail)
  end
  fail(id, 422, 'Unprocessable Entity', 'input-failed', 'There is no result of ' .. input .. ' to read: ' .. reason)
end

-- What follows from the jobs that just ended. It is a loop, since a chain of jobs can be any length.
local function settle()
  local place = 1
  while ended[place] do
    local id = ended[place]
    for _, waiter in ipairs(call('SMEMBERS', 'fda:waiters:' .. id)) do
      if get(waiter, 'status') == 'queued' then
        if get(id, 'status') ~= 'succeeded' then
          fail_for_want_of(waiter, id)
        elseif call('HINCRBY', record(waiter), 'awaited', -1) == 0 then
          enqueue(waiter, 'main')
        end
      end
    end
    call('DEL', 'fda:waiters:' .. id)
    for input in (get(id, 'inputs') or ''):gmatch('%S+') do
      call('HINCRBY', record(input), 'readers', -1)
      purge_if_free(input)
    end
    call('HDEL', record(id), 'inputs')
    purge_if_free(id)
    place = place + 1
  end
end

local function has_room(needed, limit)
  if total('bytes') + total('reserved') + needed > limit then return false end
  -- Redis's own cap, if it has one, must keep room for the results and messages of accepted jobs.
  local memory = call('INFO', 'memory')
  local used, cap = tonumber(memory:match('used_memory:(%d+)')), tonumber(memory:match('\nmaxmemory:(%d+)'))
  return cap == 0 or used + total('reserved') + needed <= 0.8 * cap
end

-- For the API ---------------------------------------------------------------------------------------------

-- What the same idempotency key made before, if anything.
function operations.recall(request)
  local earlier = request.idempotency and call('GET', request.idempotency)
  if not earlier then return {} end
  if get(earlier, 'fingerprint') ~= request.fingerprint then return { refused = 'idempotency' } end
  return { record = read(earlier) }
end

-- `value` is the value itself, or else `staged` names the key that holds it.
local function create(fields, key, value, most_bytes, staged)
  if not has_room(fields.bytes + (fields.reserved or 0), most_bytes) then return false end
  local flat = { 'created_at', stamp }
  for name, text in pairs(fields) do
    table.insert(flat, name)
    table.insert(flat, text)
  end
  if staged then
    call('RENAME', staged, key .. fields.id)
    call('PERSIST', key .. fields.id)
  else
    call('SET', key .. fields.id, value)
  end
  call('HSET', record(fields.id), unpack(flat))
  if fields.idempotency then call('SET', fields.idempotency, fields.id) end
  call('ZADD', listing(fields.id, fields.owner), count(is_job(fields.id) and 'accepted' or 'uploaded', 1), fields.id)
  count('bytes', fields.bytes)
  return true
end

function operations.upload(request, data)
  local fields, earlier = request.fields, operations.recall(request.fields)
  if next(earlier) then return earlier end
  if not create(fields, 'fda:data:', data, request.most_bytes, request.staged) then return { refused = 'storage' } end
  return { record = read(fields.id) }
end

function operations.accept(request, spec)
  local job, earlier = request.fields, operations.recall(request.fields)
  if next(earlier) then return earlier end
  for input in job.inputs:gmatch('%S+') do
    if not visible(input, job.owner) then return { refused = 'input', input = input } end
  end
  if total('open:' .. job.owner) >= request.most_open then return { refused = 'queue' } end
  job.status, job.done, job.compute_seconds = 'queued', 0, 0
  if not create(job, 'fda:spec:', spec, request.most_bytes, request.staged) then return { refused = 'storage' } end
  count('open:' .. job.owner, 1)
  count('reserved', job.reserved)

  local awaited, lost = 0, nil
  for input in job.inputs:gmatch('%S+') do
    call('HINCRBY', record(input), 'readers', 1)
    local status = get(input, 'status')
    if is_open(status) then
      call('SADD', 'fda:waiters:' .. input, job.id)
      awaited = call('HINCRBY', record(job.id), 'awaited', 1)
    elseif status and status ~= 'succeeded' then
      lost = input
    end
  end
  if lost then fail_for_want_of(job.id, lost) elseif awaited == 0 then enqueue(job.id, 'main') end
  return { record = read(job.id) }
end

function operations.cancel(request)
  if not (is_job(request.id) and visible(request.id, request.owner)) then return {} end
  if is_open(get(request.id, 'status')) then finish(request.id, 'canceled') end
  return { record = read(request.id) }
end

function operations.delete(request)
  if not visible(request.id, request.owner) then return {} end
  remove(request.id)
  return { deleted = true }
end

-- For a worker's processes. Only the holder of a part's claim can commit it. ----------------------------------

function operations.claim(request)
  local id, part = request.id, request.part
  if get(id, 'claim:' .. part) == request.claim then return { job = read(id) } end
  -- A duplicate must not start a later slice: it would go round for ever, and hide a lost message from the sweep.
  if cursor(id, part) ~= request.cursor then return {} end
  if call('ZREM', 'fda:waiting:' .. lane(part), id .. ' ' .. part) == 0 then return {} end
  call('ZADD', 'fda:leases', now + LEASE, id .. ' ' .. part)
  call('HSET', record(id), 'claim:' .. part, request.claim, 'since:' .. part, stamp)
  if get(id, 'status') == 'queued' then
    call('HSET', record(id), 'status', 'running', 'started_at', stamp)
    observe('wait', now - number(id, 'created_at'))
    call('PUBLISH', 'fda:progress', id)
  end
  return { job = read(id) }
end

local function commit(request)
  if get(request.id, 'claim:' .. request.part) ~= request.claim then return false end
  release(request.id, request.part)
  call('HDEL', record(request.id), 'tries:' .. request.part)
  if request.total then call('HSET', record(request.id), 'total', request.total) end
  call('HINCRBYFLOAT', record(request.id), 'compute_seconds', string.format('%.6f', request.seconds))
  return true
end

-- A job that does not resample says how far it is in hundredths.
function operations.progress(request)
  local id = request.id
  if get(id, 'claim:main') == request.claim and (get(id, 'total') == '1' or get(id, 'hundredths')) then
    call('HSET', record(id), 'hundredths', 1, 'total', 100, 'done', math.max(request.done, number(id, 'done')))
    call('PUBLISH', 'fda:progress', id)
  end
  return {}
end

function operations.finish(request, result)
  if not commit(request) then return {} end
  call('HSET', record(request.id), result and 'warnings' or 'error', request.report)
  finish(request.id, result and 'succeeded' or 'failed', result)
  return { committed = true }
end

-- Keep a part's tally. "main" opens the strands; a strand goes on, or closes; the last to close opens "final".
function operations.advance(request, tally)
  local id, part = request.id, request.part
  if not commit(request) or out_of_time(id, 0) then return {} end
  call('HSET', 'fda:tallies:' .. id, part, tally)
  call('HSET', record(id), 'cursor:' .. part, request.cursor)
  if call('HDEL', record(id), 'hundredths') == 1 then call('HSET', record(id), 'done', 0) end
  call('HINCRBY', record(id), 'done', request.replicates)
  if part == 'main' then
    call('HSET', record(id), 'strands', request.strands, 'open_strands', request.strands)
    for strand = 0, request.strands - 1 do enqueue(id, tostring(strand)) end
  elseif request.more then
    enqueue(id, part)
  elseif call('HINCRBY', record(id), 'open_strands', -1) == 0 then
    enqueue(id, 'final')
  end
  call('PUBLISH', 'fda:progress', id)
  return {}
end

-- For a worker's keeper -----------------------------------------------------------------------------------

function operations.renew(request)
  local standing = {}
  for _, task in ipairs(request.tasks) do
    local id, part, member = task.id, task.part, task.id .. ' ' .. task.part
    if get(id, 'claim:' .. part) == task.claim and not out_of_time(id, now - number(id, 'since:' .. part)) then
      if task.healthy and call('ZSCORE', 'fda:leases', member) - now < LEASE - RENEW_AFTER then
        call('ZADD', 'fda:leases', now + LEASE, member)
      end
      table.insert(standing, task.claim)
    end
  end
  return { standing = standing }
end

-- A worker that is asked to stop gives up its parts. That is no fault of theirs, so it is not a try.
function operations.hand_back(request)
  for _, task in ipairs(request.tasks) do
    if get(task.id, 'claim:' .. task.part) == task.claim then
      release(task.id, task.part)
      enqueue(task.id, task.part)
    end
  end
  return { standing = {} }
end

local function due(key, before, most)
  return call('ZRANGEBYSCORE', key, '-inf', before, 'LIMIT', 0, most)
end

function operations.sweep(request)
  local lapsed = {}
  call('ZADD', 'fda:workers', stamp, request.worker)
  call('ZREMRANGEBYSCORE', 'fda:workers', '-inf', now - LEASE)

  -- If nobody could sweep, nobody could renew either: give the living a moment to.
  if now - total('swept_at') > LEASE / 2 then
    for _, member in ipairs(due('fda:leases', now + 2, -1)) do call('ZADD', 'fda:leases', now + 2, member) end
  end
  call('HSET', 'fda:totals', 'swept_at', stamp)

  for _, member in ipairs(due('fda:leases', now, 1000)) do
    local id, part = member:match('(%S+) (%S+)')
    if get(id, 'claim:' .. part) then
      release(id, part)
      table.insert(lapsed, id)
      count('lapsed', 1)
      if call('HINCRBY', record(id), 'tries:' .. part, 1) < MOST_TRIES then
        enqueue(id, part)
      else
        fail(id, 500, 'Internal Server Error', 'worker-lost', 'The process running this job died on each of '
          .. 'three tries, most likely for lack of memory. Make the job smaller, or give the workers more memory.')
      end
    end
  end

  -- A lane is first in, first out, so if it has fewer messages than waiting parts, the oldest lost theirs.
  -- If it was a newer one, that is the oldest a round later.
  for _, name in ipairs({ JOBS, PARTS }) do
    local missing = call('ZCARD', 'fda:waiting:' .. name) - call('LLEN', name)
    if missing > 0 then
      for _, member in ipairs(due('fda:waiting:' .. name, now - MESSAGE_GRACE, math.min(missing, 1000))) do
        local id, part = member:match('(%S+) (%S+)')
        enqueue(id, part)
      end
    end
  end

  for _, id in ipairs(due('fda:expiry', now, 1000)) do remove(id) end
  return { lapsed = lapsed }
end

function operations.take_call()
  local id = due('fda:calls', now, 1)[1]
  if not id then return {} end
  call('ZADD', 'fda:calls', now + CALL_LEASE, id)
  local tries = call('HINCRBY', 'fda:call:' .. id, 'tries', 1)
  return { job = cjson.decode(call('HGET', 'fda:call:' .. id, 'job')), tries = tries }
end

function operations.settle_call(request)
  if request.again_in then
    call('ZADD', 'fda:calls', 'XX', now + request.again_in, request.id)
  else
    call('ZREM', 'fda:calls', request.id)
    call('DEL', 'fda:call:' .. request.id)
  end
  return {}
end

-- For monitoring ------------------------------------------------------------------------------------------

function operations.status()
  local processes = 0
  for _, worker in ipairs(call('ZRANGEBYSCORE', 'fda:workers', now - LEASE, '+inf')) do
    processes = processes + worker:match('%d+$')
  end
  return {
    processes = processes,
    waiting = { jobs = call('ZCARD', 'fda:waiting:' .. JOBS), parts = call('ZCARD', 'fda:waiting:' .. PARTS) },
    running = call('ZCARD', 'fda:leases'),
    totals = call('HGETALL', 'fda:totals'),
    buckets = BUCKETS,
  }
end

-- Past its memory cap Redis stops a script at its first write, unless that write is a deletion.
call('DEL', 'fda:nothing')
local reply = operations[ARGV[1]](cjson.decode(ARGV[2]), ARGV[3])
settle()
if #to_publish > 0 then reply.publish = to_publish end
return cjson.encode(reply)
