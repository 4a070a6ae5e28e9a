//! `shortest-path`: with the true map, an A* search over the task's own turns for the fewest steps to the goal.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use auv_client::v1::{Circle, Pose, Rectangle, Scene};

use super::design::{ControlLaw, Design};
use super::task_info::{TaskInfo, choose_nearest};

/// Poses in one cell count as the same. Its side, in steps, is short enough that every step leaves it.
const CELL: f64 = 0.7;
const HEADING_CELLS: f64 = 72.0;
const MOST_POSES: usize = 5_000_000;
/// Keeps rounding from turning a graze into a collision.
const CLEARANCE: f64 = 1e-6;
const DISTURBANCES: [&str; 3] = ["current_speed", "current_gust", "action_delay"];

struct Planner {
    turns: Vec<f64>,
    stride: f64,
    /// The last map and its plan, so that a fixed map is searched once.
    latest: Mutex<Option<(Scene, Vec<usize>)>>,
}

#[derive(Clone)]
struct Follower {
    planner: Arc<Planner>,
    /// The last action comes first.
    plan: Vec<usize>,
}

pub fn design(task: &TaskInfo) -> Result<Design> {
    let turns = task.turns()?;
    let stride = task.key::<f64>("speed")? * task.spec.step_seconds;
    if let Some(key) = DISTURBANCES.into_iter().find(|key| task.config.get(*key).is_some_and(|size| *size != 0)) {
        bail!("it flies its plan blind, so \"{key}\" must be 0");
    }
    let planner = Arc::new(Planner { turns, stride, latest: Mutex::default() });
    Ok(Design::new(&[], move |_| Follower { planner: planner.clone(), plan: Vec::new() }))
}

impl ControlLaw for Follower {
    fn act(&mut self, _observation: &[f32], action: &mut [f64]) {
        match self.plan.pop() {
            Some(choice) => action.fill(choice as f64),
            None => choose_nearest(&self.planner.turns, 0.0, action),
        }
    }

    fn needs_map(&self) -> bool {
        true
    }

    fn study_map(&mut self, scene: &Scene) -> Result<()> {
        let latest = || self.planner.latest.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let known = latest().clone().filter(|(known, _)| known == scene);
        self.plan = known.map_or_else(|| self.planner.plan(scene), |(_, plan)| Ok(plan))?;
        *latest() = Some((scene.clone(), self.plan.clone()));
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Node {
    position: [f64; 2],
    heading: f64,
    steps: u64,
    parent: usize,
    choice: usize,
}

impl Planner {
    /// The actions to the goal, the last one first, or none if no path exists.
    fn plan(&self, scene: &Scene) -> Result<Vec<usize>> {
        let (goal, arena) = scene.goal.zip(scene.arena).context("the server's scene has no goal")?;
        let Pose { x, y, heading, .. } = scene.pose.unwrap_or_default();
        let mut nodes = vec![Node { position: [x, y], heading, steps: 0, parent: 0, choice: 0 }];
        // Open nodes are ordered by the fewest steps that a path through them can take. The key is the bits of
        // that number, because positive floats sort as their bits do.
        let mut open = BinaryHeap::from([Reverse((0, 0))]);
        let mut visited = HashSet::new();
        while let Some(Reverse((_, index))) = open.pop() {
            let node = nodes[index];
            if index > 0 && distance(&goal, node.position) == 0.0 {
                let ancestors = std::iter::successors(Some(node), |node| Some(nodes[node.parent]));
                return Ok(ancestors.take(node.steps as usize).map(|node| node.choice).collect());
            }
            if !visited.insert(self.cell(&node)) {
                continue;
            }
            ensure!(nodes.len() < MOST_POSES, "shortest-path gave up after {MOST_POSES} poses: the map is too large");
            let near: Vec<_> =
                scene.obstacles.iter().filter(|circle| within(circle, node.position, self.stride)).collect();
            for (choice, turn) in self.turns.iter().enumerate() {
                let heading = node.heading + turn;
                let (north, east) = heading.sin_cos();
                let along = |length: f64| [node.position[0] + east * length, node.position[1] + north * length];
                let touches = |circle: &&Circle| {
                    let abeam = (circle.x - node.position[0]) * east + (circle.y - node.position[1]) * north;
                    within(circle, along(abeam.clamp(0.0, self.stride)), 0.0)
                };
                let next = Node { position: along(self.stride), heading, steps: node.steps + 1, parent: index, choice };
                if distance(&arena, next.position) == 0.0 && !near.iter().any(touches) {
                    let left = distance(&goal, next.position) / self.stride;
                    open.push(Reverse(((next.steps as f64 + left).to_bits(), nodes.len())));
                    nodes.push(next);
                }
            }
        }
        Ok(Vec::new())
    }

    fn cell(&self, node: &Node) -> [i32; 3] {
        let [x, y] = node.position.map(|metres| (metres / (CELL * self.stride)).floor() as i32);
        [x, y, (node.heading / TAU * HEADING_CELLS).round().rem_euclid(HEADING_CELLS) as i32]
    }
}

fn within(circle: &Circle, [x, y]: [f64; 2], margin: f64) -> bool {
    (circle.x - x).powi(2) + (circle.y - y).powi(2) <= (circle.radius + margin + CLEARANCE).powi(2)
}

fn distance(area: &Rectangle, [x, y]: [f64; 2]) -> f64 {
    ((x - x.clamp(area.min_x, area.max_x)).powi(2) + (y - y.clamp(area.min_y, area.max_y)).powi(2)).sqrt()
}
