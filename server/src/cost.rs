//! What a pool asks of the server, worked out before its state is allocated.

use std::hash::{DefaultHasher, Hasher};
use std::sync::LazyLock;

use auv_sim::{Autoreset, Environment, Pool};

/// What any pool takes: the server's records of it, and room for a small reply.
const POOL_BYTES: usize = 32 << 10;
/// A step's results exist as the threads' parts, as whole columns, and encoded. Columns that grow are copied once more.
const COPIES_OF_A_REPLY: usize = 4;
/// A message is held as it arrived, and decoded.
pub const COPIES_OF_A_REQUEST: usize = 2;
/// Room for what a request has besides its columns, such as a pool's id.
const SMALL_REQUEST_BYTES: usize = 1 << 10;
/// The simulator works on blocks of this many environments.
const BLOCK_ENVS: usize = 8;
/// What a column takes besides its values, in each thread's part of the results.
const COLUMN_BYTES: usize = 64;

/// No pool is stepped by more threads than this.
static MAX_THREADS: LazyLock<usize> = LazyLock::new(|| {
    let chosen = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    std::thread::available_parallelism().map_or(1, usize::from).max(chosen.unwrap_or(0))
});

#[derive(Clone, Copy)]
pub struct PoolCost {
    pub envs: usize,
    /// Nanoseconds of one core for a step of the whole pool.
    pub step_ns: usize,
    /// The same for a reset.
    pub reset_ns: usize,
    /// The largest reply or snapshot, encoded.
    pub message_bytes: usize,
    /// The memory of the idle pool: its state, config, spec and map.
    pub idle_bytes: usize,
    /// The memory that receiving its largest request takes.
    pub request_bytes: usize,
    /// The part of `request_bytes` that taking a snapshot uses in place of a large request.
    pub snapshot_scratch_bytes: usize,
    /// The memory that carrying any request out takes, with the reply.
    pub work_bytes: usize,
    /// The part of `work_bytes` that one environment's scene takes.
    pub scene_bytes: usize,
    /// Tells a snapshot with this pool's own config from one whose config would have to be built anew.
    pub config_hash: u64,
}

impl PoolCost {
    /// `environment_bytes` is the memory that `environment` was measured to hold.
    pub fn new(environment: &Environment, environment_bytes: usize, envs: usize, autoreset: Autoreset) -> Self {
        let spec = environment.spec();
        let config_text = serde_json::to_vec(&environment.config).expect("a config is plain data");
        let state_bytes = Pool::state_bytes(environment, envs);
        let snapshot_bytes = state_bytes + config_text.len();

        // When every episode ends at once, a same-step reply holds observations and infos twice.
        let rows = if autoreset == Autoreset::SameStep { 2 } else { 1 };
        let row_bytes = spec.observations.len() * size_of::<f32>() + spec.infos.len() * size_of::<f64>();
        let outcome_bytes = size_of::<f64>() + 2 * size_of::<bool>();
        let reply_bytes = envs * (rows * row_bytes + outcome_bytes);

        // Each thread has rows of its own for one block's actions, observations and infos.
        let blocks = envs.div_ceil(BLOCK_ENVS);
        let block_values = BLOCK_ENVS * (spec.actions.size() + spec.observations.len() + spec.infos.len());
        let scratch_bytes = blocks.min(*MAX_THREADS) * block_values * size_of::<f64>();
        let parts_bytes = blocks * rows * spec.infos.len() * COLUMN_BYTES;
        let step_work = COPIES_OF_A_REPLY * reply_bytes + parts_bytes;
        // A snapshot exists in three copies as it is taken or restored, of which `snapshot_scratch_bytes` covers two.
        let snapshot_work = snapshot_bytes + environment_bytes + 2 * reply_bytes;
        // A scene shows the map and one environment's state: as the simulator's types, as the protocol's, and encoded.
        let scene_bytes = environment_bytes + 8 * spec.state_size * size_of::<f64>();

        // A reset may bring a seed and two flags beside each start state, and a decoded seed takes two words.
        let values_each = spec.actions.size().max(spec.start.len() + 4);
        let largest_request = snapshot_bytes.max(envs * values_each * size_of::<f64>());

        Self {
            envs,
            step_ns: envs.saturating_mul(spec.step_cost),
            reset_ns: envs.saturating_mul(spec.reset_cost),
            message_bytes: reply_bytes.max(snapshot_bytes),
            idle_bytes: state_bytes + environment_bytes,
            request_bytes: SMALL_REQUEST_BYTES + COPIES_OF_A_REQUEST * largest_request,
            snapshot_scratch_bytes: 2 * snapshot_bytes,
            work_bytes: POOL_BYTES + scratch_bytes + scene_bytes + step_work.max(snapshot_work),
            scene_bytes,
            config_hash: hash_config(&config_text),
        }
    }

    /// All that the pool reserves.
    pub fn bytes(&self) -> usize {
        self.idle_bytes + self.request_bytes + self.work_bytes
    }
}

pub fn hash_config(json: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(json);
    hasher.finish()
}
