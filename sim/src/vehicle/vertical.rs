//! The depth paper's vertical-plane model, in its symbols: y is up, theta is nose up, and a positive fin angle `de`
//! pitches the nose down. docs/environments.md has the equations.
#![allow(non_snake_case)]

use fearless_simd::prelude::*;

use super::Vehicle;
use crate::lanes::{Lanes, Mask, atan2, sin_cos, splat, wrap};

/// The largest product of a substep and the fastest rate of the motion. RK4 is stable to 2.78, and accurate to here.
const REACH: f64 = 1.5;
/// A state that needs more than this is far outside the model's validity, and counts as diverged.
const MAX_SUBSTEPS: f64 = 512.0;

/// x, y, theta, vx, vy, wz.
pub type Motion<S> = [Lanes<S>; 6];

#[derive(Debug, Clone)]
pub struct VerticalModel {
    pub length: f64,
    pub fin_limit: f64,
    fin_lag: f64,
    diameter: f64,
    m: f64,
    G: f64,
    B: f64,
    T: f64,
    xc: f64,
    yc: f64,
    /// rho S / 2.
    k: f64,
    m11: f64,
    m22: f64,
    m26: f64,
    m66: f64,
    CxS: f64,
    /// The coefficients of alpha, de and wbar.
    Cy: [f64; 3],
    mz: [f64; 3],
    /// The cross-flow drag: the coefficients of vy|vy| and wz|wz|.
    eta_cross: [f64; 2],
    mu_cross: [f64; 2],
}

impl VerticalModel {
    pub fn new(Vehicle { body, actuators, derivatives: d }: &Vehicle) -> Self {
        let (k, L, xc) = (body.density * body.frontal_area / 2.0, body.length, 0.0);
        Self {
            length: L,
            fin_limit: actuators.fin_limit_deg.to_radians(),
            fin_lag: actuators.fin_lag,
            diameter: body.diameter,
            m: body.mass,
            G: body.weight,
            B: body.buoyancy,
            T: actuators.thrust,
            xc,
            yc: -body.zg,
            k,
            m11: body.mass - d.Xudot,
            m22: body.mass - d.Zwdot,
            m26: body.mass * xc + d.Zqdot,
            m66: body.Iyy - d.Mqdot,
            CxS: -d.Xuu / k,
            Cy: [-d.Zuw / k, -d.Zuuds / k, -d.Zuq / (k * L)],
            mz: [d.Muw / (k * L), d.Muuds / (k * L), d.Muq / (k * L * L)],
            eta_cross: [d.Zww, -d.Zqq],
            mu_cross: [-d.Mww, d.Mqq],
        }
    }

    /// Where thrust and drag balance in level flight.
    pub fn cruise_speed(&self) -> f64 {
        (self.T / (self.k * self.CxS)).sqrt()
    }

    /// The rows of the inverse of the heave and pitch mass matrix.
    fn inverse_mass(&self) -> [[f64; 2]; 2] {
        let determinant = self.m22 * self.m66 - self.m26 * self.m26;
        [[self.m66, -self.m26], [-self.m26, self.m22]].map(|row| row.map(|entry| entry / determinant))
    }
}

/// A model with all that depends only on it and the step's length worked out once.
#[derive(Debug, Clone)]
pub struct Integrator {
    pub model: VerticalModel,
    dt: f64,
    inverse_mass: [[f64; 2]; 2],
    half_step_decay: f64,
    /// For heave and for pitch.
    damping: [Damping; 2],
    /// The rate at which heave and pitch feed each other, for each m/s of speed.
    coupling: f64,
    /// The fastest of the rates that no state changes: the fin, bobbing at the surface, and swinging.
    base_rate: f64,
}

/// The sizes of the accelerations along one axis.
#[derive(Debug, Clone, Copy)]
struct Damping {
    /// For the square of its own velocity.
    quadratic: f64,
    /// For its own velocity times the speed.
    linear: f64,
    /// For the fin angle times the square of the speed.
    fin: f64,
}

impl Integrator {
    pub fn new(model: VerticalModel, dt: f64) -> Self {
        let VerticalModel { k, length: L, m, xc, Cy, mz, eta_cross, mu_cross, .. } = model;
        let inverse_mass = model.inverse_mass();
        let response = |eta: f64, mu: f64| inverse_mass.map(|[a, b]| (a * eta + b * mu).abs());
        let to_heave = response(k * Cy[0], k * L * mz[0]);
        let to_pitch = response(k * L * Cy[2] - m, k * L * L * mz[2] - m * xc);
        let to_fin = response(k * Cy[1], k * L * mz[1]);
        let damping = [0, 1].map(|axis| Damping {
            quadratic: response(eta_cross[axis], mu_cross[axis])[axis],
            linear: [to_heave, to_pitch][axis][axis],
            fin: to_fin[axis],
        });
        let bobbing = (model.B / model.diameter / model.m11.min(model.m22)).sqrt();
        let swinging = (model.G * model.yc.hypot(xc) * inverse_mass[1][1]).sqrt();
        Self {
            dt,
            inverse_mass,
            half_step_decay: half_decay(dt, model.fin_lag),
            damping,
            coupling: (to_heave[1] * to_pitch[0]).sqrt() + 2.0 * k * model.CxS / model.m11,
            base_rate: model.fin_lag.recip().max(bobbing).max(swinging),
            model,
        }
    }

    /// The equations of motion.
    #[inline(always)]
    fn derivative<S: Simd>(&self, [_, y, theta, vx, vy, wz]: Motion<S>, de: Lanes<S>) -> Motion<S> {
        let &VerticalModel { m, G, B, T, xc, yc, k, length: L, m11, m22, m26, CxS, Cy, mz, .. } = &self.model;
        let (sin, cos) = sin_cos(theta);
        let v_squared = vx * vx + vy * vy;
        // With the abs, alpha stays continuous when the hull slides back tail first.
        let alpha = -atan2(vy, vx.abs());
        let Q = v_squared * k;
        // Q wbar, without dividing by a speed that can be zero.
        let Q_wbar = v_squared.sqrt() * wz * (k * L);
        let dG = G - (1.0 - y * self.model.diameter.recip()).max(0.0).min(1.0) * B;
        let (vy_cross, wz_cross) = (vy * vy.abs(), wz * wz.abs());

        let lift = Q * (alpha * Cy[0] + de * Cy[1]) + Q_wbar * Cy[2];
        let moment = (Q * (alpha * mz[0] + de * mz[1]) + Q_wbar * mz[2]) * L;
        let eta_cross = vy_cross * self.model.eta_cross[0] + wz_cross * self.model.eta_cross[1];
        let mu_cross = vy_cross * self.model.mu_cross[0] + wz_cross * self.model.mu_cross[1];
        let eta = eta_cross - vx * wz * m - dG * cos + lift;
        let mu = mu_cross - vx * wz * (m * xc) + (sin * yc - cos * xc) * G + moment;
        // Q CxS going forward. Tail first, Q CxS would push the hull ever faster backwards, so the drag turns round.
        let drag = (vx * vx.abs() + vy * vy) * (k * CxS);
        let surge = T - drag - dG * sin + vy * wz * m22 + wz * wz * m26;

        let [heave, pitch] = self.inverse_mass;
        [
            vx * cos - vy * sin,
            vx * sin + vy * cos,
            wz,
            surge * m11.recip(),
            eta * heave[0] + mu * heave[1],
            eta * pitch[0] + mu * pitch[1],
        ]
    }

    /// How many substeps each lane needs, from a bound on the fastest rate that its motion can reach in this step.
    #[inline(always)]
    fn substeps<S: Simd>(&self, motion: &Motion<S>, slope: &Motion<S>, fin_travel: Lanes<S>) -> Lanes<S> {
        let [.., vx, vy, wz] = *motion;
        let v_squared = vx * vx + vy * vy;
        let v = v_squared.sqrt();
        let mut fastest = splat(v.simd, 0.0);
        for axis in 0..2 {
            let Damping { quadratic, linear, fin } = self.damping[axis];
            let (velocity, push) = (motion[4 + axis], slope[4 + axis].abs() + v_squared * fin_travel * fin);
            // Quadratic drag stiffens until it balances the push, so count that velocity as well as the present one.
            let drag_rate = ((velocity * velocity * quadratic + push) * quadratic).sqrt() * 2.0;
            fastest = fastest.max(drag_rate + v * linear);
        }
        ((fastest + v * self.coupling + wz.abs()).max(self.base_rate) * (self.dt / REACH)).ceil()
    }

    /// Advances one step by RK4, with the fin's lag solved exactly. Returns the lanes that diverged.
    #[inline(always)]
    pub fn advance<S: Simd>(&self, motion: &mut Motion<S>, de: &mut Lanes<S>, command: Lanes<S>) -> Mask<S> {
        let simd = command.simd;
        let mut k1 = self.derivative(*motion, *de);
        let needed = self.substeps(motion, &k1, (command - *de).abs());
        let feasible = needed.simd_le(MAX_SUBSTEPS);
        let mut left = feasible.select(needed, splat(simd, 1.0));
        let h = self.dt / left;
        let decay = if left.simd_eq(1.0).all_true() {
            splat(simd, self.half_step_decay)
        } else {
            Lanes::from_fn(simd, |lane| half_decay(h[lane], self.model.fin_lag))
        };
        loop {
            let de_middle = command + (*de - command) * decay;
            let de_end = command + (de_middle - command) * decay;
            let k2 = self.derivative(along(motion, &k1, h * 0.5), de_middle);
            let k3 = self.derivative(along(motion, &k2, h * 0.5), de_middle);
            let k4 = self.derivative(along(motion, &k3, h), de_end);
            // A lane that has taken its own substeps stands still while its neighbours finish.
            let moving = left.simd_gt(0.0);
            for i in 0..6 {
                let slope = k1[i] + (k2[i] + k3[i]) * 2.0 + k4[i];
                motion[i] = moving.select(motion[i] + slope * (h * (1.0 / 6.0)), motion[i]);
            }
            *de = moving.select(de_end, *de);
            left -= 1.0;
            if !left.simd_gt(0.0).any_true() {
                break;
            }
            k1 = self.derivative(*motion, *de);
        }
        motion[2] = wrap(motion[2]);
        let [x, y, theta, vx, vy, wz] = *motion;
        !(feasible & (x + y + theta + vx + vy + wz).is_finite())
    }
}

/// What is left of the fin's distance from its command after half a substep.
fn half_decay(substep: f64, lag: f64) -> f64 {
    (-0.5 * substep / lag).exp()
}

#[inline(always)]
fn along<S: Simd>(motion: &Motion<S>, slope: &Motion<S>, time: Lanes<S>) -> Motion<S> {
    let mut moved = *motion;
    for i in 0..6 {
        moved[i] = slope[i].mul_add(time, motion[i]);
    }
    moved
}
