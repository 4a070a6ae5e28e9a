//! The six-degree-of-freedom model, in the usual symbols: north-east-down, and body axes forward, starboard and down.
//! docs/navigate-3d.md has the equations. A quaternion holds the attitude, so that none is singular.
#![allow(non_snake_case)]

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use super::Vehicle;
use super::fleet::Model;
use super::integrate::{Damping, Dynamics, Servo};
use crate::files::vehicle::Motions;
use crate::lanes::{Lanes, Row, dot};

/// North, east, down; the quaternion, scalar first; u, v, w; p, q, r.
pub type Motion<S> = [Lanes<S>; 13];

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpatialModel {
    pub T: Row,
    pub cruise_speed: Row,
    W: Row,
    B: Row,
    per_diameter: Row,
    /// The coefficients of each force's and moment's terms, in the order that `derivative` lists them.
    X: [Row; 7],
    Y: [Row; 8],
    Z: [Row; 8],
    K: [Row; 5],
    M: [Row; 9],
    N: [Row; 7],
    /// The mass matrix falls into two blocks. These are the inverses of those for u, w, q and for v, p, r.
    inverse_mass: [[[Row; 3]; 3]; 2],
    /// For v, w, p, q and r.
    damping: [Damping; 5],
    /// The rate at which sideslip and turning feed each other, for each m/s of speed.
    coupling: Row,
    /// The fastest of the rates that no state changes: the fins, bobbing at the surface, rolling and swinging.
    base_rate: Row,
}

type Matrix = [[f64; 3]; 3];

/// The inverse, for a body that is free to move only along the axes marked true.
fn constrained_inverse(mass: Matrix, free: [bool; 3]) -> Matrix {
    let each = |entry: &dyn Fn(usize, usize) -> f64| [0, 1, 2].map(|i| [0, 1, 2].map(|j| entry(i, j)));
    let m = each(&|i, j| if free[i] && free[j] { mass[i][j] } else { f64::from(i == j) });
    let cofactor = |i: usize, j: usize| {
        let [a, b, c, d] = [i + 1, i + 2, j + 1, j + 2].map(|index| index % 3);
        m[a][c] * m[b][d] - m[a][d] * m[b][c]
    };
    let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
    each(&|i, j| if free[i] && free[j] { cofactor(j, i) / determinant } else { 0.0 })
}

impl SpatialModel {
    /// Held level at its depth, as by a perfect autopilot: w, p and q stay zero.
    pub fn level(vehicle: &Vehicle) -> Self {
        Self::build(vehicle, false)
    }

    fn build(vehicle @ &Vehicle { body, actuators, derivatives: d, .. }: &Vehicle, is_free: bool) -> Self {
        let (m, W, mzg, Ixx, Iyy, Izz) = (body.mass, body.weight, body.mass * body.zg, body.Ixx, body.Iyy, body.Izz);
        let dive = [[m - d.Xudot, 0.0, mzg], [0.0, m - d.Zwdot, -d.Zqdot], [mzg, -d.Zqdot, Iyy - d.Mqdot]];
        let turn = [[m - d.Yvdot, -mzg, -d.Yrdot], [-mzg, Ixx - d.Kpdot, 0.0], [-d.Yrdot, 0.0, Izz - d.Nrdot]];
        let (dive, turn) =
            (constrained_inverse(dive, [true, is_free, is_free]), constrained_inverse(turn, [true, is_free, true]));

        let diving = |Z: f64, M: f64| [1, 2].map(|axis| (dive[axis][1] * Z + dive[axis][2] * M).abs());
        let turning = |Y: f64, N: f64| [0, 2].map(|axis| (turn[axis][0] * Y + turn[axis][2] * N).abs());
        let (to_w, to_q, to_stern) = (diving(d.Zuw, d.Muw), diving(d.Zuq + m, d.Muq), diving(d.Zuuds, d.Muuds));
        let (to_v, to_r, to_rudder) = (turning(d.Yuv, d.Nuv), turning(d.Yur - m, d.Nur), turning(d.Yuudr, d.Nuudr));
        let row = Row::splat;
        let damping =
            |quadratic, linear, fin| Damping { quadratic: row(quadratic), linear: row(linear), fin: row(fin) };
        let bobbing = (body.buoyancy / body.diameter * dive[0][0].max(dive[1][1]) * f64::from(is_free)).sqrt();
        let swinging = (W * body.zg.abs() * turn[1][1].max(dive[2][2])).sqrt();
        Self {
            T: row(actuators.thrust),
            cruise_speed: row(vehicle.cruise_speed()),
            W: row(W),
            B: row(body.buoyancy),
            per_diameter: row(body.diameter.recip()),
            X: [d.Xuu, d.Xwq - m, d.Xqq, d.Xvr + m, d.Xrr, -mzg, actuators.thrust].map(row),
            Y: [d.Yvv, d.Yrr, d.Yuv, d.Ywp + m, d.Yur - m, -mzg, d.Ypq, d.Yuudr].map(row),
            Z: [d.Zww, d.Zqq, d.Zuw, d.Zuq + m, d.Zvp - m, mzg, d.Zrp, d.Zuuds].map(row),
            K: [-body.zg * W, d.Kpp, Iyy - Izz, mzg, actuators.propeller_torque].map(row),
            M: [body.zg * W, d.Mww, d.Mqq, d.Mrp - (Ixx - Izz), mzg, d.Muq, d.Muw, d.Mvp, d.Muuds].map(row),
            N: [d.Nvv, d.Nrr, d.Nuv, d.Npq - (Iyy - Ixx), d.Nwp, d.Nur, d.Nuudr].map(row),
            inverse_mass: [dive, turn].map(|block| block.map(|entries| entries.map(row))),
            damping: [
                damping(turning(d.Yvv, d.Nvv)[0], to_v[0], to_rudder[0]),
                damping(diving(d.Zww, d.Mww)[0], to_w[0], to_stern[0]),
                damping((d.Kpp * turn[1][1]).abs(), 0.0, 0.0),
                damping(diving(d.Zqq, d.Mqq)[1], to_q[1], to_stern[1]),
                damping(turning(d.Yrr, d.Nrr)[1], to_r[1], to_rudder[1]),
            ],
            coupling: row((to_w[1] * to_q[0]).max(to_v[1] * to_r[0]).sqrt() - 2.0 * d.Xuu * dive[0][0]),
            // Rolling is hardly damped, so an error in its phase adds up, and it needs finer steps.
            base_rate: row(Servo::rate(actuators.fin_lag).max(bobbing).max(2.5 * swinging)),
        }
    }
}

impl Model for SpatialModel {
    const MOTIONS: Motions = Motions::All;

    fn new(vehicle: &Vehicle) -> Self {
        Self::build(vehicle, true)
    }

    fn usual_rate(&self, speed: f64, fin: f64) -> f64 {
        let fastest = self.damping.iter().map(|axis| axis.usual_rate(speed, fin)).fold(0.0, f64::max);
        (fastest + speed * self.coupling.0[0]).max(self.base_rate.0[0])
    }
}

/// The rows of the matrix that turns body axes into north, east and down.
#[inline(always)]
pub fn rotation<S: Simd>([a, b, c, d]: [Lanes<S>; 4]) -> [[Lanes<S>; 3]; 3] {
    let (b2, c2, d2) = (b + b, c + c, d + d);
    [
        [1.0 - c * c2 - d * d2, b * c2 - a * d2, b * d2 + a * c2],
        [b * c2 + a * d2, 1.0 - b * b2 - d * d2, c * d2 - a * b2],
        [b * d2 - a * c2, c * d2 + a * b2, 1.0 - b * b2 - c * c2],
    ]
}

#[inline(always)]
fn weigh<S: Simd, const N: usize>(terms: [Lanes<S>; N], coefficients: &[Row; N]) -> Lanes<S> {
    let mut sum = terms[0] * coefficients[0];
    for i in 1..N {
        sum = terms[i].mul_add(coefficients[i].load(sum.simd), sum);
    }
    sum
}

/// The actuators are the stern plane, the rudder, and the thrust as a multiple of the vehicle's own.
impl Dynamics<13, 3> for SpatialModel {
    #[inline(always)]
    fn derivative<S: Simd>(&self, motion: &Motion<S>, [ds, dr, throttle]: [Lanes<S>; 3]) -> Motion<S> {
        let [_, _, depth, a, b, c, d, u, v, w, p, q, r] = *motion;
        let [north, east, down] = rotation([a, b, c, d]);
        let net_weight = self.W.load(u.simd) - (depth * self.per_diameter + 1.0).max(0.0).min(1.0) * self.B;
        let (uu, vv, ww, qq, rr) = (u * u, v * v.abs(), w * w.abs(), q * q.abs(), r * r.abs());

        let X = net_weight * down[0] + weigh([u * u.abs(), w * q, q * q, v * r, r * r, p * r, throttle], &self.X);
        let Y = net_weight * down[1] + weigh([vv, rr, u * v, w * p, u * r, q * r, p * q, uu * dr], &self.Y);
        let Z = net_weight * down[2] + weigh([ww, qq, u * w, u * q, v * p, p * p + q * q, p * r, uu * ds], &self.Z);
        let K = weigh([down[1], p * p.abs(), q * r, u * r - w * p, throttle], &self.K);
        let M = weigh([down[0], ww, qq, p * r, v * r - w * q, u * q, u * w, v * p, uu * ds], &self.M);
        let N = weigh([vv, rr, u * v, p * q, w * p, u * r, uu * dr], &self.N);

        let ([dive, turn], velocity, half) = (&self.inverse_mass, [u, v, w], [p * 0.5, q * 0.5, r * 0.5]);
        [
            dot(north, velocity),
            dot(east, velocity),
            dot(down, velocity),
            -dot([b, c, d], half),
            dot([a, -d, c], half),
            dot([d, a, -b], half),
            dot([-c, b, a], half),
            weigh([X, Z, M], &dive[0]),
            weigh([Y, K, N], &turn[0]),
            weigh([X, Z, M], &dive[1]),
            weigh([Y, K, N], &turn[1]),
            weigh([X, Z, M], &dive[2]),
            weigh([Y, K, N], &turn[2]),
        ]
    }

    #[inline(always)]
    fn fastest_rate<S: Simd>(&self, motion: &Motion<S>, slope: &Motion<S>, [ds, dr, _]: [Lanes<S>; 3]) -> Lanes<S> {
        let [.., u, v, w, p, q, r] = *motion;
        let speed = dot([u, v, w], [u, v, w]).sqrt();
        let mut fastest = Lanes::splat(u.simd, 0.0);
        for (axis, fin) in [dr, ds, dr, ds, dr].into_iter().enumerate() {
            fastest = fastest.max(self.damping[axis].rate(motion[8 + axis], slope[8 + axis], speed, fin));
        }
        (fastest + speed * self.coupling + p.abs() + q.abs() + r.abs()).max(self.base_rate.load(u.simd))
    }
}
